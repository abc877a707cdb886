"""Tables as other programs save them: the right effect, or a refusal that says how to get it."""

import gzip
import itertools
import random
from fractions import Fraction

import pytest

import pchlogic
from pchlogic.documents.loader import load, load_question
from pchlogic.errors import InputError

CELLS = {(0, 0): 40, (0, 1): 10, (1, 0): 20, (1, 1): 30}
RECORDS = [cell for cell, count in CELLS.items() for _ in range(count)]
EFFECT = "E[Y_{X=1} - Y_{X=0}]"


def table(header, row, cells=CELLS):
    lines = (row.format(x=x, y=y, n=n, i=i, p=n / 100) for i, ((x, y), n) in enumerate(cells.items(), 1))
    return "\n".join([header, *lines])


def records(header, row):
    """`row` gives the cells that follow X and Y, from a record's number and a source of chance."""
    generator = random.Random(1)
    lines = (",".join(map(str, (*cell, *row(i, generator)))) for i, cell in enumerate(RECORDS))
    return "\n".join([f"X,Y,{header}", *lines])


@pytest.fixture
def ask(tmp_path):
    def ask(text, clause="", term=EFFECT, head="P(X, Y)", graph="X -> Y"):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return pchlogic.bound(term, graph=graph, data={f"{head} {clause}": tmp_path / "t.csv"})

    return ask


@pytest.mark.parametrize(
    ("text", "clause"),
    [
        (table("X,Y,_freq", "{x},{y},{n}"), "counts _freq"),
        (table("X,Y,Count of ID", "{x},{y},{n}"), "counts `Count of ID`"),
        (table("X,Y,0", "{x},{y},{n}"), "counts 0"),
        (table(",X,Y,size", "{i},{x},{y},{n}"), "counts size"),
        (table("X,Y,", "{x},{y},{n}"), 'counts ""'),
        (table("X,Y,id,age", "{x},{y},{n},{n}"), "counts id"),
        (table("kpl;X;Y", "{n};{x};{y}"), "counts kpl"),
        (table("obs,X,Y", "{n},{x},{y}"), "counts obs"),
        (table("X,Y,N_BREAK", "{x}.00,{y}.00,{n}"), "counts N_BREAK"),
        (table("Obs,X,Y,_TYPE_,_FREQ_", "{i},{x},{y},3,{n}"), "counts _FREQ_"),
        (table("X,Y,count(*)", "{x},{y},{n}"), 'counts "count(*)"'),
        (table("X,Y,proportion", "{x},{y},{p}"), "weights proportion"),
        (table("X,Y,count,wtd", "{x},{y},7,{n}.0"), "weights wtd"),
        ("X,Y,site,N\n0,0,a,30\n0,0,b,10\n0,1,a,10\n1,0,a,20\n1,1,b,30", "counts N"),
        ("X,Y,site,kpl\n0,0,1,30\n0,0,2,10\n0,1,1,10\n1,0,1,20\n1,1,2,30", "counts kpl"),
        ("X,Y,weight\n0,0,25\n0,0,15\n0,1,10\n1,0,20\n1,1,30", "weights weight"),
        ("X,Y,total\n0,0,25\n0,0,15\n0,1,10\n1,0,20\n1,1,30", "counts total"),
        ("X,Y,pw\n0,0,1.125\n0,0,0.875\n0,1,0.5\n1,0,1.000\n1,1,1.5", "weights pw"),
        ("X;Y;pw\n0;0;1,125\n0;0;0,875\n0;1;0,5\n1;0;1\n1;1;1,5", "weights pw"),
        (records("WTMEC2YR", lambda i, _: [1000.5 + i % 2]), "weights WTMEC2YR"),
        (records("z", lambda i, _: [0.5 + i % 2]), "weights z"),
        (records("V005", lambda i, _: [700.5 + i % 2]), "weights V005"),
        (records("sampleWeight", lambda i, _: [3 + i % 2]), "weights sampleWeight"),
        (records("age_weight", lambda i, _: [3 + i % 2]), "weights age_weight"),
        (records("k", lambda i, _: [3 + 4 * (i % 2)]), "counts k"),
        (records("inverse", lambda i, _: [1.55 + i % 2]), "weights inverse"),
        (records("phrf", lambda i, _: [[70.5, 700.25][i % 2]]), "weights phrf"),
        (records("crp,svy", lambda i, _: [0.5 + i, [70.5, 700.25][i % 2]]), "weights svy"),
        *(
            (records(f"il6,{title}", lambda i, _: [0.5 + i, [70.5, 700.25][i % 2]]), f"weights {title}")
            for title in ("r1wtresp", "indinus_xw", "att_w")
        ),
        (records("weights", lambda i, _: [i % 2]), "weights weights"),
        (records("bmi,weight", lambda i, _: [20 + i % 7, 3000 + i % 2]), "weights weight"),
        (records("birth_cohort_weight", lambda i, _: [3 + i % 2]), "weights birth_cohort_weight"),
        *(
            (
                records(f"id,income,{title}", lambda i, c, w=w: [i, c.randint(1, 999), w[i % 2]]),
                f"counts {title}",
            )
            for title, w in [("waga", (2, 3)), ("vikt", (0, 90)), ("school_f", (20, 35)), ("age_adj", (1, 2))]
        ),
        (records("design", lambda i, _: [1.5 if i < 50 else 12.5]), "weights design"),
    ],
)
def test_a_column_that_may_weigh_the_rows_must_be_named(ask, text, clause):
    with pytest.raises(InputError, match=r"may weigh the rows.*`counts .*`weights .*`records`"):
        ask(text)
    assert ask(text, clause).lower == Fraction(2, 5)


@pytest.mark.parametrize(
    "text",
    [
        table('"X" "Y" "count"', '"{i}" {x} {y} {n}'),
        table("X\tY\tcount", "{i}\t{x}\t{y}\t{n}"),
        table("X,Y,COUNT,PERCENT", "{x},{y},{n},{n}"),
        records("id,age", lambda i, chance: [i + 1, chance.randint(18, 90)]),
        records("age,income", lambda _, chance: [chance.randint(18, 90), chance.randint(1, 10**5)]),
        records("name,year,sex", lambda i, chance: [f"p{i}", 2020, chance.randint(1, 2)]),
        records("birth_weight,n_children,total", lambda _, chance: chance.choices(range(9), k=3)),
        records("growth,platelet_count", lambda _, chance: chance.choices(range(100, 400), k=2)),
        records("N,W,overweight", lambda _, chance: chance.choices((0, 1), k=3)),
        records("subject,visit,age", lambda i, _: [i % 50, i // 50, 20 + i % 50]),
        records("score,bmi", lambda _, chance: [chance.random(), chance.choice([21.5, 30.25, "NA"])]),
        *(
            records(f"age,{title}", lambda i, chance: [i % 60, round(chance.lognormvariate(1, 1), 2)])
            for title in ("creatinine", "Fare", "hourly_wage", "distance_km", "tumor_size", "propensity")
        ),
        records("age,gifts", lambda i, chance: [i % 60, i % 3 and round(chance.uniform(1, 900), 2)]),
        records("ht,wt71", lambda _, chance: [chance.randint(150, 199), chance.uniform(50, 99)]),
        records("wave,q7", lambda _, chance: [chance.choice([1990, 2000, 2010]), chance.choice([1, 2, 99])]),
        records("ecog,nodes", lambda i, chance: [50 + 10 * (i % 6), 1 + int(chance.expovariate(0.5))]),
        records("hospital,stamp", lambda i, chance: [chance.choice([101, 205, 330]), 10**9 + 7919 * i]),
        records("Z,k", lambda _, chance: [chance.randint(1, 9), chance.randint(1, 3)]),
        records("EmployeeNumber,hhincome", lambda i, chance: [i + 1, chance.uniform(1, 9000)]),
        records("U,x1,x2", lambda _, chance: [chance.random() for _ in range(3)]),
        records("trust,kids,cp", lambda _, c: [c.randint(1, 10), c.randint(0, 9), c.randint(1, 4)]),
        'X,Y,count\n0,0,"2,000"\n0,1,500\n1,0,"1,000"\n1,1,"1,500"',
        records("race,age", lambda i, _: [1 + (i % 9 == 0), i % 60]),
        records("height,weight", lambda _, chance: [chance.randint(150, 199), chance.randint(50, 99)]),
        records("ht,wt", lambda _, chance: [chance.randint(150, 199), chance.randint(50, 99)]),
        records("WeightKg,x1,x2", lambda _, chance: [chance.uniform(50, 99) for _ in range(3)]),
    ],
)
def test_a_shape_that_leaves_no_doubt_is_read(ask, text):
    assert ask(text).lower == Fraction(2, 5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("n,X,Y\n1,0,1\n2,1,0\n3,1,1\n4,0,0", "`n` may weigh"),
        (table("X,Y,n (%)", "{x},{y},{n} ({n}%)"), "may weigh"),
        (records("age,kpl", lambda i, _: [i % 60, 1 + (i % 9 == 0)]), "`kpl` may weigh"),
        (records("kpl,age,town", lambda i, _: [1 + (i % 9 == 0), i % 60, i // 60]), "`kpl` may weigh"),
        (records("age,site_total", lambda i, _: [i % 60, 1 + (i % 9 == 0)]), "`site_total` may weigh"),
        ("X,Y,k\n0,0,<5\n0,1,<5\n1,0,<5\n1,1,30", "`k` may weigh"),
        ("X,Y\n0,0\n1,1\n1,-99", "`-99` is not a value"),
        ("site,X,Y,count\na,0,0,4\nb,0,0,1\nTotal,0,0,5", "`Total` repeat the others"),
        ("X,Y\n0,0\n1,1\n1,999", "`999` is not a value"),
        (table("X,Y,pop", "{x},{y},{n}k"), "`pop` may weigh"),
        (table("X,Y,logp", "{x},{y},-{p}"), "`logp` may weigh"),
        (table("X,Y,%", "{x},{y},{n}%", {(0, 0): 70, (1, 1): 30}), "`%` may weigh"),
        (records("wt", lambda i, _: [2.5 + i if i else -9]), "`wt` may weigh"),
        (records("id,count", lambda i, _: [i, i % 3]), "`count` may weigh"),
        (records("count", lambda i, _: [CELLS[RECORDS[i]]]), "`count` may weigh"),
        (records("age,filter", lambda i, _: [i % 60, i % 2]), "`filter` may weigh"),
        (records("FILTER_$", lambda i, _: [["Selected", "Not Selected"][i % 2]]), "SPSS leaves out"),
        (records("age,_weight", lambda i, _: [i % 60, ["", "1"][i % 2]]), "`_weight` may weigh"),
        ("X,Y,count\na,0,40\na,1,10\nb,0,20\nb,1,30\nBoth,0,60\nBoth,1,40", "`Both` has the total"),
        ("X,Y\n0,1\n1,2\n1,98\n0,97", "`98` is not a value"),
        ("id,X,Y\n1,0,0\n2,0,1\n#3,1,1", "makes no comment"),
        ("X,Y,count\n0,2,20\n1,5,20", "sums or means of groups"),
        ("X,Y\n0,75\n1,180", "sums or means of groups"),
        ("X,Y,count\n0,15,50\n1,30,50", "sums or means of groups"),
        ("site,X,Y\na,0,-0.2\na,1,0.5\nb,0,0.3\nb,1,0.7", "sums or means of groups"),
        ("X,Y\nTreatment arm,Outcome\na,ill\nb,well\nb,ill", "other titles"),
        *(
            (
                records("id,age,il6,koef", lambda i, c, w=w: [i, i % 60, round(c.uniform(1, 9), 1), w(c)]),
                "`koef` may",
            )
            for w in (
                lambda chance: chance.choice([75, 120, 400]),
                lambda chance: chance.choice([1.25, 1.4, 2.31]),
                lambda chance: round(chance.uniform(800, 1400), 2),
                lambda chance: chance.randint(300, 3000),
                lambda chance: 1 + int(chance.expovariate(0.6)),
            )
        ),
        (records("age,koef", lambda i, _: [i % 60, [0, 0, 0, 2, 3][i % 5] if i > 4 else 1]), "`koef` may"),
        (records("bmi,hv005", lambda i, _: [20.5 + i % 9, 7000 + i % 4]), "`hv005` may weigh"),
        (table("id,site,X,Y,kpl", "a{i},a,{x},{y},{n}\nb{i},b,{x},{y},{i}"), "`kpl` may weigh"),
        (table("X,Y,stat,count", "{x},{y},n,{n}\n{x},{y},pct,50"), "`pct` repeat the others"),
        ("X,Y\na,0\nb,1\nX,Y\na,1", "`X` is not a value"),
        ("id,X,Y\n1,1,1\n2,1,1\n3,0,1\nTotal,2,3", "`Total` repeat the others"),
        ("|X|Y|\n|:--|--:|\n|a|u|\n|b|v|", "`:--` is not a value"),
        ("X Y\n<chr> <fct>\na u\nb v", "`<chr>` is not a value"),
        ("X,Y\nAA,0\nAa,1", "may be one value of X or two"),
        ("X,Y\nyes,0\nno,1\ny,1", "`y` and `yes` may be one value"),
        ("X,Y\nex-smoker,0\nex smoker,1", "may be one value"),
        ("X,X.1,Y\n1,0,0\n2,0,0\n3,1,1", "both match X"),
        (table("X,Y,count", '{x},{y},"{n},000"'), "`40,000` is ambiguous"),
        ("X;Y;count\n0;0;2,000\n1;1;500", "`2,000` is ambiguous"),
        ("X,Y,count\n0,0,2.125\n1,1,500", "`2.125` is ambiguous"),
        ("study,X,Y,count\na,0,1,50\na,1,0,50\nb,0,2,40\nb,1,1,45", "sums or means of groups"),
        ("age,X,Y\n" + "\n".join(f"{i // 2},{i % 2},{i % 3}" for i in range(1, 90)), "sums or means of"),
        ("X,Y,site,age\n0,0,a,1\n0,1,a,3\n1,0,a,1\n1,0,b,2\n1,1,c,1", "`age` may weigh"),
        ("X,Y\n50,40\n" + "0,0\n1,1\n" * 40 + "0,0\n1,0\n" * 10, "first row has the sums"),
        ("X,Y\n" + "0,0\n1,1\n" * 20 + "20,20\n0.51,0.51", "foot of the table has the sums"),
        ("X,Y\n" + "0,0\n1,1\n" * 20 + "40,40", "last row has the sums"),
        ("X,Y\n0,0,40\n1,1,30", "this row has 3 cells"),
        ("X,Y,count\nm,a,300\nm,b,200\nf,a,100\nf,b,400\nBoth,a,401\nBoth,b,598", "`Both` has the total"),
        ("X,Y,count\nAll adults,a,90\nAll adults,b,80\nm,a,30\nf,b,20", "`All adults` has the total"),
        ("X,Y,count\nm,a,30\nm,b,20\nf,a,10\nf,b,40\nBoth,Any,101", "last row has the total"),
        ("X,Y\nArm,End\n" + "drug,well\nplacebo,ill\n" * 20, "other titles"),
        ("X,Y\n" + "drug,well\nplacebo,ill\n" * 20 + "Source: the trial registry,ill", "a remark"),
        ("X,Y\n0,(null)\n1,ill\n1,well", "`complete`"),
        ("X,Y\n0,99\n1,ill\n1,well", "`99` is not a value"),
    ],
)
def test_other_doubts(ask, text, cause):
    with pytest.raises(InputError, match=cause):
        ask(text, term="P(Y=1)")


def column(values):
    return "\n".join(["Y", *map(str, values)])


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ((0, 1), (-2,)),
        ((1, 2), (-2, -1)),
        ((1, 2), (8,)),
        ((1, 2, 3, 4, 5), (7, 9)),
        ((0, 5, 10), (77, 88)),
        ((20, 45), (999.9,)),
        ((0, 1), (-(2**31),)),
        ((1, 2), (5.397605346934028e-79,)),
    ],
)
def test_a_possible_code_for_a_missing_value_needs_a_domain(tmp_path, values, codes):
    (tmp_path / "t.csv").write_text(column(values + codes))
    for head in ("P(Y)", "P(Y) complete"):
        with pytest.raises(InputError, match="may stand for a missing one"):
            pchlogic.bound("E[Y]", data={head: tmp_path / "t.csv"})
    found = pchlogic.bound("E[Y]", data={"P(Y) complete": tmp_path / "t.csv"}, variables={"Y": values})
    assert found.lower == Fraction(sum(values), len(values))


@pytest.mark.parametrize(
    "values", [(-1, 1), (-2, -1, 0, 1, 2), (-5, 0, 5), (-1.5, 0, 2), (1, 2, 4, 8), (0, 1, 2, 3, 4, 5, 7)]
)
def test_real_codings_need_no_domain(ask, values):
    assert ask(column(values), term="E[Y]", head="P(Y)", graph=()).lower * len(values) == sum(values)


def test_a_scale_that_goes_below_zero_is_read_and_the_answer_says_so():
    rows = {"Y": [-1, 0, 1, 1]}
    found = pchlogic.bound("E[Y]", data={"P(Y)": rows})
    assert found.lower == Fraction(1, 4) and "took -1 as a value of Y" in found.notes[0]
    with pytest.raises(InputError, match="may stand for a missing one"):
        pchlogic.bound("E[Y]", data={"P(Y) complete": rows})


def test_minus_one_is_a_value_where_it_is_named_and_never_dropped_for_true(tmp_path):
    rows = {"X": [0, 1, 0, 1], "Y": [-1, 0, 1, 1]}
    assert pchlogic.bound("P(Y=-1)", data={"P(X, Y)": rows}).lower == Fraction(1, 4)
    assert pchlogic.bound("E[Y]", data={"P(X, Y)": rows}, variables={"Y": (-1, 0, 1)}).lower == Fraction(1, 4)
    for other in (0, 1):
        (tmp_path / "t.csv").write_text(column([-1, other]))
        with pytest.raises(InputError, match="`-1` is not a value"):
            load('var Y; data P(Y) "t.csv" complete', directory=tmp_path)


def test_a_clause_hides_neither_a_filter_nor_labels_that_are_given_once(ask):
    filtered = records("w,filter_$", lambda i, _: [2, i % 2])
    assert ask(filtered, 'counts "filter_$"').lower == Fraction(2, 5)
    with pytest.raises(InputError, match="SPSS leaves out"):
        ask(filtered, "weights w")
    with pytest.raises(InputError, match="repeat the value above them"):
        ask("X,Y,count\n0,0,40\n,1,10\n1,0,20\n,1,30", "complete")
    assert ask(table("X,Y,count", "{x},{y},{n}") + "\n,0,3\n,1,4", "complete").lower == Fraction(2, 5)


@pytest.mark.parametrize("label", ["Pooled", "", "99"])
def test_totals_are_known_by_their_counts(ask, label):
    sites = table("site,X,Y,count", "a,{x},{y},{n}\nb,{x},{y},{n}")
    assert ask(sites).lower == Fraction(2, 5)
    for clause, levels in itertools.product(("", "weights count"), (1, 2)):
        with pytest.raises(InputError, match="repeat the others as a total"):
            ask(sites + f"\n{label},0,0,80\n{label},0,1,20" * levels, clause)


@pytest.mark.parametrize("header", ["id,X,Y,age", "name,X,Y,weight_kg", "PatientID,X,Y,BodyWeight"])
def test_four_named_units_are_records(ask, header):
    assert ask(table(header, "{i},{x},{y},{n}")).lower == 0


def test_a_sparse_frequency_table_repeats_less_than_records_would(ask):
    cells = random.Random(1).sample(list(itertools.product((0, 1), (0, 1), range(30), range(9))), 150)
    rows = (f"{x},{y},{2 + (x + y + a * b) % 7},{a},{b}" for x, y, a, b in cells)
    with pytest.raises(InputError, match="`kpl` may weigh"):
        ask("\n".join(["X,Y,kpl,a,b", *rows]))


def test_no_frequency_table_is_taken_for_records(tmp_path):
    chance = random.Random(2)
    for _ in range(40):
        strata = [range(chance.randint(2, 5)) for _ in range(chance.randint(0, 3))]
        cells = [cell for cell in itertools.product((0, 1), (0, 1), *strata) if chance.random() < 0.9]
        order = chance.sample(range(3 + len(strata)), 3 + len(strata))
        rows = [("X", "Y", *"abc"[: len(strata)], "kpl"), *((*cell, chance.randint(2, 60)) for cell in cells)]
        (tmp_path / "t.csv").write_text("\n".join(",".join(str(row[at]) for at in order) for row in rows))
        with pytest.raises(InputError, match="may weigh the rows"):
            load('var X, Y; data P(X, Y) "t.csv"', directory=tmp_path)


@pytest.mark.parametrize(
    ("clause", "effect", "note"),
    [
        ("", Fraction(2, 5), "100 records, from 4 rows of counts in `count`; ignored untitled (1), `site`."),
        ("weights count", Fraction(2, 5), "4 rows of weights in `count`; ignored untitled (1), `site`."),
        ("records", 0, "4 records, one for each row; ignored untitled (1), `site`, `count`."),
    ],
)
def test_every_view_says_what_was_read(ask, clause, effect, note):
    result = ask(table(",X,Y,site,count", "{i},{x},{y},a,{n}"), clause)
    assert result.lower == effect
    assert list(result.notes) == result.to_dict()["notes"] == [f"Read P(X, Y) from t.csv: {note}"]
    assert all(note[:9] in view for view in (str(result), result._repr_html_()))


def test_weights_are_no_sample(tmp_path):
    (tmp_path / "t.csv").write_text(table("X,Y,w", "{x},{y},{n}000"))
    theory = pchlogic.Theory("data P(X) {0: 5, 1: 5}", graph="X -> Y")
    theory = theory.extend(data={"P(X, Y) weights w": tmp_path / "t.csv"})
    for each in (theory, pchlogic.Theory(theory.source)):
        assert each.bound(EFFECT).lower == Fraction(2, 5)
        with pytest.raises(InputError, match="weights do not tell how large"):
            each.bound(f"{EFFECT} confidence 0.95")


def test_rounding_is_rescaled_and_said(ask):
    sevenths = {(0, 0): 1, (0, 1): 1, (1, 0): 2, (1, 1): 3}
    rounded = {cell: round(count / 7, 15) for cell, count in sevenths.items()}
    result = ask(table('"","X","Y","prob"', '"{i}",{x},{y},{n}', rounded))
    assert abs(result.lower - Fraction(1, 10)) < 1e-14 and "Rescaled P(X, Y)" in result.notes[1]
    (data,) = load("var X in 0..2; data P(X) {0: 0.33, 1: 0.33, 2: 0.33}").theory.assumptions
    assert set(data.strata[0].masses.values()) == {Fraction(1, 3)}
    for entries in ("0: 0.5, 1: 0.49", "0: 1/3, 1: 0.6666"):
        with pytest.raises(InputError, match="not 1"):
            load(f"var X; data P(X) {{{entries}}}")


def test_inferred_domains_hold_the_values_that_occur(ask):
    coded = table("X,Y,count", "{x},{y},{n}", {(x + 1, y + 1): n for (x, y), n in CELLS.items()})
    result = ask(coded, term="E[Y_{X=2} - Y_{X=1}]", graph="X -> Y, X <-> Y")
    assert (result.lower, result.upper) == (Fraction(-3, 10), Fraction(7, 10))
    assert ask(coded, term="P(Y > 0)").domains == {"X": (1, 2), "Y": (1, 2)}
    with pytest.raises(InputError, match="0 is not a value of X"):
        ask(coded)
    named = "X,Y,count\nplacebo,no,40\nplacebo,yes,10\ndrug,no,20\ndrug,yes,30"
    for value in ("1", "yes"):
        assert ask(named, term=f"P(Y={value} | do(X=drug))").lower == Fraction(3, 5)
    with pytest.raises(InputError, match="unknown name `Drug`; did you mean `drug`"):
        ask(named, term="P(Y=1 | X=Drug)", graph=())
    for stray in ("NA", "Grand Total", ".", "(blank)"):
        with pytest.raises(InputError, match="is not a value of X"):
            ask(f"{named}\n{stray},no,5", term="P(Y=1)")
    assert load_question("find", "P(X=1) > 0", data=["P(X) {1: 3}"]).theory.domains == {"X": (0, 1)}


@pytest.mark.parametrize(
    ("clause", "cause"),
    [
        ("counts", "needs the title of a column that is no variable: `n`"),
        ("weights X", "needs the title"),
        ("counts m", "needs the title"),
        ("records n", "may be followed by"),
        ("count n", "may be followed by"),
    ],
)
def test_a_clause_without_a_meaning_is_refused(tmp_path, clause, cause):
    (tmp_path / "t.csv").write_text("X,n\n0,4\n1,2")
    with pytest.raises(InputError, match=cause):
        load(f'var X\ndata P(X) "t.csv" {clause}\nbound P(X=1)', directory=tmp_path)


def test_compressed_files(tmp_path):
    network = "variable A { type discrete [2] { a, b }; } probability (A) { table 0.25, 0.75; }"
    (tmp_path / "n.bif.gz").write_bytes(gzip.compress(network.encode()))
    (tmp_path / "t.csv.gz").write_bytes(packed := gzip.compress(b"B\n0\n1\n1\n1"))
    source = 'network "n.bif.gz"; graph B; data P(B) "t.csv.gz"'
    tables = load(source, directory=tmp_path).theory.assumptions
    assert [max(data.strata[0].masses.values()) for data in tables] == [Fraction(3, 4)] * 2
    for broken in (packed[:-9], b"B\n0\n", packed[:10] + b"\xff" * 20):
        (tmp_path / "t.csv.gz").write_bytes(broken)
        with pytest.raises(InputError, match="cannot read"):
            load(source, directory=tmp_path)


def test_a_total_among_weights_is_refused(ask):
    text = "X,Y,w\nm,a,.1\nm,b,.2\nf,a,.3\nf,b,.4\nBoth,a,.4\nBoth,b,.6"
    with pytest.raises(InputError, match="`Both` has the total"):
        ask(text, "weights w", term="P(X=m)")


@pytest.mark.parametrize("gap", ["", '""'])
def test_a_blank_line_in_a_single_column_is_a_missing_value(ask, gap):
    text, alone = f"Y\n1\n{gap}\n0\n1\n\n", {"term": "P(Y=1)", "head": "P(Y)", "graph": ()}
    with pytest.raises(InputError, match=r"t.csv:3:.*empty"):
        ask(text, **alone)
    assert "left out 1 row" in ask(text, "complete", **alone).notes[0]
    assert "left out 2 rows" in ask("Y\n1\n\n0\n\n1\n", "complete", **alone).notes[0]
    assert ask("Y\n\n1\n\n0\n\n1\n", **alone).lower == Fraction(2, 3)


def test_no_answer_is_dropped_only_from_a_declared_domain():
    data = {"P(Y) complete": {"Y": ["well", "ill", "well", "Unknown"]}}
    with pytest.raises(InputError, match="may stand for a missing one"):
        pchlogic.bound("P(Y=well)", data=data)
    assert pchlogic.bound("P(Y=well)", data=data, variables={"Y": ["well", "ill"]}).lower == Fraction(2, 3)


@pytest.mark.parametrize(
    ("text", "head", "cause"),
    [
        (",Y\n0,60\n1,40", "P(Y)", "value_counts"),
        ("index,Y\n0,0.6\n1,0.4", "P(Y)", "value_counts"),
        ("X,Y,pct\n0,1,20\n1,1,60", "P(Y | do(X)) weights pct", "list the other values"),
        ("X,Y,count,total\n0,1,10,50\n1,1,30,50", "P(Y | do(X))", "Y is 1 in every row"),
        ("X,Y,events,N\n0,1,10,50\n1,1,30,50", "P(X, Y) counts events", "`N` is not read"),
        ("Y\n0\n-1\n-1", "P(Y)", "may stand for a missing one"),
        ("Y\ndead\ndead*\nalive", "P(Y)", "may be one value"),
        ("Y\ndead\nNR\nalive", "P(Y) complete", "may stand for a missing one"),
        ("do(X),Y\n0,0\n1,1\n1,1", "P(Y | do(X=1))", "may hold X"),
        ("X,Y,prob\n0,1,.2\n1,1,.6", "P(Y | do(X))", "list the other values of Y"),
    ],
)
def test_a_table_that_lacks_a_title_or_a_row_is_refused(ask, text, head, cause):
    with pytest.raises(InputError, match=cause):
        ask(text, term="E[Y]", head=head)
