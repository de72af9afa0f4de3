"""Deciding, undoing, learning and exporting, through `Review`."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from termkin import InputError, Mapper, Ontology, TermkinError, TermkinWarning, load
from termkin.curation.review import ConflictError, Edit, Listing, Review, Seen
from termkin.formats.mappings import read_mappings
from termkin.formats.tables import read_table

SAMPLES = Path(__file__).parent / "samples"
CLINIC, MAPPED = SAMPLES / "clinic.obo", SAMPLES / "review" / "mapped.csv"
HEART, SUGAR, WHEEZY, TEA, STONES, HIP, THYROID = range(7)


def term(number):
    return f"CLINIC:{number:04}"


@pytest.fixture(scope="module")
def mapper():
    return Mapper(CLINIC, method="fast")


@pytest.fixture
def opened(tmp_path, mapper):
    """Opens a file, or writes and opens one."""
    reviews = []

    def open_review(source, content=None, using=mapper, **options):
        if content is not None:
            (tmp_path / source).write_text(content, encoding="utf-8")
        reviews.append(Review(tmp_path / source, using, **options))
        return reviews[-1]

    yield open_review
    for review in reviews:
        review.close()


@pytest.fixture
def review(opened):
    return opened("mapped.csv", MAPPED.read_text())


def terms(review, item):
    return review.board.shown(pl.Series([item])).select("id", "relation").rows()


def listed(review, **filters):
    return Listing(**filters).items(review.board).to_list()


def decide_in_every_way(review):
    review.decide(Edit("approve"), [HEART, HIP], "Ann")
    review.decide(Edit("reject"), [SUGAR], "Ann")
    review.decide(Edit("approve", term(4), "exact"), [WHEEZY], "Bo")
    review.decide(Edit("none"), [TEA], "Bo")
    review.decide(Edit("add", term(52)), [STONES], "Ann")
    review.decide(Edit("comment", comment="two things"), [STONES], "Ann")
    review.decide(Edit("none"), [THYROID], "Ann")
    review.undo("Ann")


def test_the_most_doubtful_come_first_and_filters_narrow_them(review):
    assert listed(review) == [TEA, SUGAR, WHEEZY, STONES, THYROID, HIP, HEART]
    assert listed(review, status="accept", order="text") == [HIP, HEART, THYROID]
    assert listed(review, least_confidence=0.9, order="confidence") == [HEART, HIP]
    assert listed(review, words="ASTHMA wheez") == [WHEEZY]
    decide_in_every_way(review)
    assert (listed(review), listed(review, state="commented")) == ([SUGAR, THYROID], [STONES])
    counts = {"open": 2, "rejected": 1, "none fits": 1, "approved": 4, "commented": 1, "all": 7}
    assert review.board.counts() == counts


def test_without_decisions_an_export_says_what_the_file_did(review, tmp_path):
    while review.search_ahead():
        pass
    assert review.board.options.filter(item=HEART, origin="search").height > 5
    review.export(tmp_path / "out.csv")
    same = ["code", "trait", "term_id", "relation", "confidence", "status", "reason", "candidate_1_id"]
    assert read_table(tmp_path / "out.csv").select(same).equals(read_table(MAPPED).select(same))


def test_candidates_found_in_turns_are_those_that_a_restart_finds(review, opened, monkeypatch):
    monkeypatch.setattr("termkin.curation.review.review._SEARCHED_A_TURN", 3)
    assert [review.search_ahead() for _ in range(4)] == [True, True, True, False]
    assert_frame_equal(review.board.options, opened("mapped.csv").board.options)


def test_a_rejection_brings_up_the_next_best_and_approving_the_term_lifts_it(review):
    review.decide(Edit("reject"), [SUGAR, TEA], "Ann")
    assert (terms(review, SUGAR), terms(review, TEA)) == ([(term(8), "broader")], [("", None)])
    answer = review.mappings()[SUGAR]  # Nobody has asked for the next best.
    assert (answer.status, answer.best, answer.candidates[0].id) == ("review", None, term(8))
    review.decide(Edit("approve", "clinic_0058"), [SUGAR], "Ann")
    assert terms(review, SUGAR) == [(term(58), "related")]
    assert review.mappings().rejections["id"].to_list() == [term(57)]


def test_relations_and_second_terms(review):
    review.decide(Edit("approve", term(48)), [HIP, TEA], "Ann")
    assert (terms(review, HIP), terms(review, TEA)) == ([(term(48), "broader")], [(term(48), None)])
    review.decide(Edit("add", term(52)), [STONES], "Ann")
    review.decide(Edit("relate", term(52), "related"), [STONES], "Ann")
    assert terms(review, STONES) == [(term(42), "broader"), (term(52), "related")]
    review.decide(Edit("reject", term(42)), [STONES], "Ann")
    assert terms(review, STONES) == [(term(52), "related")]
    review.decide(Edit("reopen"), [STONES], "Ann")
    assert (terms(review, STONES), listed(review, state="rejected")) == ([(term(42), "broader")], [])


def test_one_undo_reverts_a_bulk_action_but_not_what_others_did_since(review):
    review.decide(Edit("none"), [TEA], "Ann")
    outcome = review.decide(Edit("approve"), range(7), "Ann")
    assert (len(outcome.changed), outcome.left) == (6, 1)
    review.decide(Edit("none"), [HIP], "Bo", through=2)
    outcome = review.undo("Ann")
    assert (len(outcome.changed), outcome.left) == (5, 1)
    assert (listed(review, state="approved"), listed(review, state="none fits")) == ([], [TEA, HIP])
    review.redo("Ann")
    assert len(listed(review, state="approved")) == 5
    with pytest.raises(InputError, match="nothing to redo"):
        review.redo("Ann")


EDITS = st.builds(
    Edit,
    st.sampled_from(["approve", "add", "relate", "reject", "none", "comment", "reopen"]),
    st.sampled_from([term(3), term(8), term(16)]),
    st.sampled_from(["exact", "broader"]),
    st.sampled_from(["", "why"]),
) | st.builds(Edit, st.sampled_from(["approve", "reject"]))


@settings(max_examples=6)
@given(steps=st.lists(st.tuples(EDITS, st.sets(st.integers(0, 6), min_size=1)), min_size=2, max_size=6))
def test_any_edits_are_stored_and_can_be_undone_in_turn(tmp_path_factory, mapper, steps):
    with Review(MAPPED, mapper, path=tmp_path_factory.mktemp("edits") / "review") as review:
        before = []
        for edit, items in steps:
            lines = review.board.history.current
            before += [lines] * bool(review.decide(edit, sorted(items), "Ann").changed)
        lines = review.board.history.current
        assert lines.drop_nulls("id").select("item", "id").is_unique().all()
        assert set(lines.filter(role="term")["item"]).isdisjoint(lines.filter(role="none")["item"])
        with Review(review.path, mapper) as again:
            assert again.board.history.current.equals(lines)
        for lines in reversed(before):
            review.undo("Ann")
            assert review.board.history.current.equals(lines)


def test_two_reviewers_do_not_overwrite_each_other_unnoticed(review, opened):
    other = opened("mapped.csv")  # As a second process would.
    saw = [Seen(SUGAR, 0, [(term(58), "related")])]
    other.decide(Edit("approve", term(8)), [SUGAR], "Bo")
    for seen in (saw, []):
        with pytest.raises(ConflictError, match="This row was changed by Bo") as conflict:
            review.decide(Edit("none"), [TEA, SUGAR], "Ann", seen=seen)
    assert (listed(review, state="approved"), listed(review, state="none fits")) == ([SUGAR], [])
    assert review.decide(Edit("none"), [TEA, SUGAR], "Ann", listing=Listing()).changed == [TEA]
    assert review.decide(Edit("approve"), [SUGAR, WHEEZY], "Ann", listing=Listing(status="accept")).left == 2
    review.decide(Edit("approve"), [SUGAR], "Ann", seen=saw, through=conflict.value.through)
    assert other.refreshed().shown(pl.Series([SUGAR]))["id", "reviewer"].rows() == [(term(58), "Ann")]


def test_what_is_approved_is_what_the_reviewer_saw(review):
    review.decide(Edit("approve"), [WHEEZY], "Ann", seen=[Seen(WHEEZY, 0, [(term(2), "broader")])])
    assert terms(review, WHEEZY) == [(term(2), "broader")]


def test_a_decision_carries_over_to_the_same_text_but_not_to_its_opposite(opened):
    texts = [
        "the usual trouble",
        "The usual trouble.",
        "left bundle branch block",
        "right bundle branch block",
    ]
    review = opened("texts.txt", "\n".join(texts))
    review.decide(Edit("approve", term(56)), [0], "Ann")
    review.decide(Edit("approve"), [2], "Ann")
    _, same, _, opposite = review.mappings()
    assert (same.best.id, same.best.matched_name, same.status) == (term(56), texts[0], "review")
    assert (opposite.best.id, opposite.status) == (term(19), "accept")
    review.undo("Ann")
    review.undo("Ann")
    assert review.mappings()[1].reason != same.reason


def test_learning_waits_for_a_reviewers_request(review):
    review.decide(Edit("approve"), [HEART], "Ann")
    with ThreadPoolExecutor() as pool:
        with review.pace.urgent():
            learned = pool.submit(review.learn)
            assert not wait([learned], 0.3).done
            assert review.decide(Edit("approve"), [HIP], "Ann").changed == [HIP]
        assert learned.result()


def test_the_reviewers_habits_are_learned(opened):
    labels = load(CLINIC).terms["label"][2:42].to_list()
    names = pl.DataFrame(
        [(f"{p}:{n}", label) for p in "AB" for n, label in enumerate(labels)], ["id", "text"], orient="row"
    )
    twins = Mapper(Ontology.from_frames(names.with_columns(scope=pl.lit("label"))), method="fast")
    lines = [f"{label},A:{n},0.85,accept,1,B:{n},0.1" for n, label in enumerate(labels)]
    header = "trait,term_id,confidence,status,ontology_release,candidate_1_id,candidate_1_confidence"
    review = opened("twins.csv", "\n".join([header, *lines]), twins)
    review.decide(Edit("approve", "B:0"), [0], "Ann")
    assert review.mappings()[30].best.id == "A:30"  # Once is no habit.
    for item in range(1, 20):
        review.decide(Edit("approve", f"B:{item}"), [item], "Ann")
    assert [(each.best.id, each.status) for each in review.mappings()][20:] == [
        (f"B:{item}", "review") for item in range(20, 40)
    ]


def assert_decided_in_every_way(mappings):
    chosen = {answer.text: [term.id for term in answer.terms] for answer in mappings}
    assert term(58) not in chosen.pop("sugar trouble")
    assert chosen == {
        "heart attack": [term(16)],
        "wheezy child": [term(4)],
        "cups of tea": [],
        "gallstones and low iron": [term(42), term(52)],
        "broken hip": [term(50)],
        "underactive thyroid": [term(14)],
    }


@pytest.fixture(scope="module")
def decided(tmp_path_factory, mapper):
    with Review(MAPPED, mapper, path=tmp_path_factory.mktemp("decided") / "review") as review:
        decide_in_every_way(review)
        yield review


@pytest.mark.parametrize("format", ["csv", "sssom", "oaei", "fhir-r5", "text2term"])
def test_an_export_gives_the_decisions_to_map_and_to_another_review(decided, opened, tmp_path, format):
    decided.export(tmp_path / "out", format)
    known = Mapper(CLINIC, method="fast", known=tmp_path / "out").map(decided.board.items["text"], top=40)
    assert_decided_in_every_way(known)
    assert term(58) not in [each.id for each in known[SUGAR].candidates]
    assert (known[WHEEZY].best.relation, known[TEA].status) == ("exact", "none fits")
    if format != "text2term":  # It has no room for who decided.
        assert opened("out").board.counts() == decided.board.counts()


def test_a_table_keeps_the_users_columns_and_says_who_decided(decided, tmp_path):
    decided.export(tmp_path / "out.xlsx")
    frame = read_table(tmp_path / "out.xlsx")
    assert frame["code", "trait"].equals(read_table(MAPPED)["code", "trait"])
    assert frame["decided_by"].to_list() == ["Ann", None, "Bo", "Ann", "Bo", "Ann", "Ann", None]
    assert frame["decided_at"].str.to_datetime("%FT%TZ").count() == 6
    assert (frame["rejected_1_id"][1], frame["review_comment"][5]) == (term(58), "two things")
    with pytest.raises(InputError, match="would replace an input"):
        decided.export(decided.path, "csv")


def test_omop_concepts_keep_their_vocabulary(opened, tmp_path):
    omop = Mapper(SAMPLES / "ontologies" / "omop", method="fast")
    concept = omop.ontology.terms.filter(omop.ontology.live).row(0, named=True)
    usagi = "sourceCode,sourceName,mappingStatus,statusSetBy,conceptId\n"
    review = opened(
        "usagi.csv", f"{usagi}A1,first,APPROVED,Ann,{concept['id'][5:]}\nA2,second,UNCHECKED,,0", omop
    )
    assert (listed(review, state="approved"), listed(review)) == ([0], [1])
    review.export(tmp_path / "out.csv", "omop", source_vocabulary="Ward")
    first = read_table(tmp_path / "out.csv").row(0, named=True)
    assert (first["source_code"], first["source_vocabulary_id"]) == ("A1", "Ward")
    assert (first["target_vocabulary_id"],) == omop.ontology[concept["id"]].annotations["vocabulary_id"]


def test_an_alignment_stays_one(opened, tmp_path):
    iri = "http://purl.obolibrary.org/obo/CLINIC_"
    content = f"SrcEntity\tTgtEntity\tScore\nhttp://a#1\t{iri}0003\t0.9\nhttp://a#2\t{iri}0006\t0.6\n"
    names = pl.DataFrame({"id": ["http://a#1", "http://a#2"], "text": ["Asthma", "Cough"], "scope": "label"})
    review = opened("a.tsv", content, subjects=Ontology.from_frames(names))
    review.decide(Edit("reject"), [1], "Ann")
    review.export(tmp_path / "out.rdf")
    assert read_mappings(tmp_path / "out.rdf").select("subject_id", "text", "id", "rejected").rows() == [
        ("http://a#1", "Asthma", f"{iri}0003", False),
        ("http://a#2", "Cough", f"{iri}0006", True),
    ]


def test_rows_without_a_term_are_mapped_and_codes_keep_rows_apart(opened):
    content = "ward,trait,done\nW:1,asthma,\nW:2,asthma,\nW:3,flu,CLINIC:0034\n"
    assert [answer.best.id for answer in opened("a.csv", content).mappings()] == [term(3), term(3), term(34)]
    assert opened("a.csv").rows.to_list() == [0, 0, 1]
    assert opened("a.csv", code_column="Ward").rows.to_list() == [0, 1, 2]


def test_a_term_that_has_gone_comes_first_and_cannot_be_approved(opened):
    header = "trait,term_id,confidence,status,ontology_release,decided_by"
    review = opened("old.csv", f"{header}\nflu,{term(34)},0.1,review,1,\nT2D,{term(901)},1,accept,1,Ann\n")
    assert listed(review) == [1, 0]
    with pytest.raises(InputError, match="CLINIC:0901 is obsolete"):
        review.decide(Edit("approve"), [1], "Ann")
    assert review.decide(Edit("approve"), [0, 1], "Ann").changed == [0]
    assert (review.mappings()[1].best.id, review.mappings()[1].status) == (term(901), "review")


def test_a_changed_file_never_costs_decisions(review, opened):
    shorter = "\n".join(MAPPED.read_text().splitlines()[:3])
    review.close()
    review = opened("mapped.csv", shorter)
    review.decide(Edit("approve"), [1], "Ann")
    assert listed(opened("mapped.csv")) == [0]
    with pytest.raises(InputError, match="holds decisions on another version"):
        opened("mapped.csv", MAPPED.read_text())
    with pytest.raises(InputError, match="not a review, and would be replaced"):
        opened("mapped.csv", path=review.path.with_name("mapped.csv"))
    assert listed(opened("mapped.csv.review"), state="approved") == [1]


def test_another_ontology_is_refused_and_another_release_is_noted(review, opened, tmp_path):
    with pytest.raises(InputError, match="none of its terms, such as CLINIC:0016, is in"):
        opened("mapped.csv.review", using=Mapper(SAMPLES / "ontologies" / "lungs.obo", method="fast"))
    (tmp_path / "new.obo").write_text(CLINIC.read_text("utf-8").replace("2027-01-01", "2028-01-01"), "utf-8")
    with pytest.warns(TermkinWarning, match="began with clinic 2027-01-01, and goes on with clinic 2028"):
        opened("mapped.csv.review", using=Mapper(tmp_path / "new.obo", method="fast"))


def test_a_review_of_format_1_opens_and_goes_on(opened, tmp_path):
    shutil.copy(SAMPLES / "review" / "format-1.review", tmp_path)
    review = opened("format-1.review")
    assert_decided_in_every_way(review.mappings())
    assert review.table["code"][0] == "007"
    assert review.mappings().decisions["reviewer", "comment"].row(STONES) == ("Ann", "two things")
    assert review.redo("Ann").changed == [THYROID]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 2", "has format 2, and this termkin reads up to 1"),
        ("PRAGMA application_id = 0", "not a termkin review"),
        ("DROP TABLE decisions", "no such table"),
    ],
)
def test_a_database_that_cannot_be_read_is_refused(opened, tmp_path, change, message):
    with closing(
        sqlite3.connect(shutil.copy(SAMPLES / "review" / "format-1.review", tmp_path))
    ) as connection:
        connection.execute(change)
    with pytest.raises(TermkinError, match=message):
        opened("format-1.review")
