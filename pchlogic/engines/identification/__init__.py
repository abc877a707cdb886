"""What follows when the diagram gives no estimand: two witnesses, or an estimand by algebra after all."""
