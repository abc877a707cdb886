"""The calculus of interventions and potential outcomes: its rules, a checker for steps, and derivations."""
