"""Names as questionnaires, registers and hurried typists write them, for training."""

import random
import re
import string

_FRAMES = (
    "{} unspecified",
    "{} nos",
    "{} not elsewhere classified",
    "{} nec",
    "other {}",
    "other and unspecified {}",
    "other specified {}",
    "unspecified {}",
    "any {}",
    "{} in diseases classified elsewhere",
    "have you ever had {}",
    "do you have {}",
    "do you currently suffer from {}",
    "has a doctor ever told you that you have {}",
    "have you ever been diagnosed with {}",
    "ever told you had {}",
    "doctor told you have {}",
    "does the participant have {}",
    "did the patient experience {} in the past 12 months",
    "what is your {}",
    "please enter {}",
    "{} diagnosed by doctor",
    "treated for {}",
    "personal history of {}",
    "hx of {}",
    "h o {}",
    "hospital admission for {}",
)
_REMAINDER = re.compile(r"\b(other|elsewhere|nec)\b", re.IGNORECASE)
_HEADINGS = """
    diagnosis diagnoses main secondary primary condition conditions illness code codes coded self
    reported report source date first record medical history icd icd10 icd9 phecode endpoint outcome
    phenotype trait variable item question section baseline visit follow up wave questionnaire survey
    interview hospital inpatient register participant patient cases controls cohort study data field
    derived summary yes no ever current problems comorbidity definition
""".split()  # noqa: SIM905
_PAPERWORK = """
    visit appointment interview interviewer questionnaire consent survey session module page item round
    centre site operator technician device tablet scanner freezer tube kit batch shipment barcode file
    upload record entry invitation reminder letter email phone address postcode signature payment voucher
    enrolment withdrawal checklist instrument export release
""".split()  # noqa: SIM905
_BOOKKEEPING = (
    *(f"{{}} {fact}" for fact in ("id", "number", "date", "time", "status", "version", "notes", "comments")),
    *(
        f"{{}} {fact}"
        for fact in ("order", "name", "flag", "timestamp", "completed", "authorised", "skipped")
    ),
    *(f"{fact} of {{}}" for fact in ("date", "day", "name", "method", "language", "place", "number", "copy")),
    *("reason for skipping {}", "reason {} not done", "who entered the {}", "was the {} received?"),
    *("time taken to finish {}", "please confirm your {}", "which {} was used", "staff initials for {}"),
)


def _headings(rng: random.Random, fewest: int = 1) -> str:
    return " ".join(rng.sample(_HEADINGS, rng.randint(fewest, 4)))


def narrows(rewritten: str, name: str) -> bool:
    """Whether the noise made the text a remainder of the term, as in "other anaemias"."""
    return bool(_REMAINDER.search(rewritten)) and not _REMAINDER.search(name)


def rewrite(name: str, rng: random.Random) -> str:
    """A name with noise that leaves it the right answer."""
    kind = rng.random()
    if kind < 0.35:
        return rng.choice(_FRAMES).format(name)
    if kind < 0.7:
        heading = _headings(rng)
        code = f"{rng.choice(string.ascii_lowercase)}{rng.randrange(100):02} " if rng.random() < 0.3 else ""
        return f"{heading}: {code}{name}" if rng.random() < 0.7 else f"{code}{name} | {heading}"
    words = name.split()
    at = rng.randrange(len(words))
    word = words[at]
    if len(word) > 5 and word.isalpha():
        cut = rng.randrange(2, len(word) - 1)
        head, letter, tail = word[:cut], word[cut], word[cut + 1 :]
        slips = (head + tail, head + tail[0] + letter + tail[1:], head + rng.choice("aeiou" + letter) + tail)
        words[at] = rng.choice((*slips, word.removesuffix("s") if word.endswith("s") else word + "s"))
    return " ".join(words)


def no_trait(rng: random.Random) -> str:
    """Gibberish, bare headings, or the bookkeeping that fills a data dictionary."""
    kind = rng.random()
    if kind < 0.25:
        letters = string.ascii_lowercase + rng.choice(("", "aeiou" * 2, string.digits))
        return " ".join("".join(rng.choices(letters, k=rng.randint(3, 10))) for _ in range(rng.randint(1, 3)))
    if kind < 0.35:
        return _headings(rng, fewest=2)
    thing = " ".join(rng.sample(_PAPERWORK, rng.choice((1, 1, 2))))
    return rng.choice(_BOOKKEEPING).format(thing)
