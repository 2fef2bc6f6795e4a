"""What the names of files and folders tell: each recording's class, and who made it."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tinybayes.data.header import folded
from tinybayes.data.options import Options
from tinybayes_board import NORMAL

MOST_NORMAL_MODES = 20
# Folders that sort data by its use or its day, and not by class.
BATCH = r"(train(ing)?|test(ing)?|val|validation|data(set)?|day|session|batch)[ _-]?\d*"
PERSON = r"(subject|user|person|participant|[spu])[ _-]?\d+"
# Names that a logger or a hurried person gives, and that tell nothing of the class.
GENERIC = r"(raw ?)?(data ?)?(log|rec|record(ing)?|take|trial|sample|capture|clip|file|data)s?"
GENERIC += r"|audio|new|more|extra|lessons|tmp|unlabell?ed|untitled"
SENSOR = re.compile(
    r"(?i)(?<![a-z])(?:total|linear[ _]?)?(?:acc(?:el(?:erometer|eration)?)?|gyro?(?:scope)?"
    r"|mag(?:net(?:ometer|ic.field)?)?|gravity|orientation|baro(?:meter)?|pressure|temperature|humidity"
    r"|light|current|voltage)(?:uncalibrated)?(?![a-z])"
)
MOMENT = r"\d{4}-?\d\d-?\d\d(?:[ _T-]\d\d[-_.:]?\d\d(?:[-_.:]?\d\d)?)?"
ID = r"(?=[a-z]*\d)(?:[\da-f]{6,}|[\da-z]{8,})"
# What may follow the class: Edge Impulse's id and all after it, a date, an id or a count.
TAKE = re.compile(
    rf"(?P<name>.+?)(?:\.{ID}(?:\..*)?|[ _.-]+(?:{MOMENT}|[\da-f]{{8}}(?:-[\da-f]+){{4}}"
    r"|(?=[a-f]*\d)[\da-f]{6,}|(?=\w{6})[a-z]*\d+[a-z]+\d[\da-z]*|copy"
    r"|(?:(?:take|rec|trial|run|sample|session|t|#)[ _-]?)?\(?(?P<count>\d+)\)?)"
    r"|(?<=[^\W\d_])(?P<joined>\d+))",
    re.IGNORECASE,
)
NUMBER_FIRST = re.compile(r"(?P<count>0\d+|\d{3,})[ _.-]+(?P<name>[^\W\d_]\D*)")
# A spoken digit's file, such as `7_jackson_32`.
DIGIT_BY_SPEAKER = r"(\d+)_[^\W\d_]+_\d+"


class Place(NamedTuple):
    """Where a recording lies."""

    # As the user would write it.
    path: Path
    # The folder that the user gave, if the file was found in one.
    given: Path | None = None

    @property
    def parent(self) -> str:
        return self.path.absolute().parent.resolve().name

    @property
    def home(self) -> str:
        return self.given.resolve().name if self.given else self.parent


def without_take(name: str) -> str:
    """`mint_01`, `mint (2)` and `mint.040e3c2d` are all takes of `mint`."""
    return _parted(name)[0]


def _parted(name: str) -> tuple[str, str]:
    """The name without its take, and the take's number as written, if it is a plain one."""
    if digit := re.fullmatch(DIGIT_BY_SPEAKER, name):
        return digit[1], ""
    take = TAKE.fullmatch(name) or NUMBER_FIRST.fullmatch(name)
    if not take or re.search(r"\d[.,]\d{1,3}$", name):
        return name, ""
    return take["name"], take["count"] or take.groupdict().get("joined") or ""


def is_generic(name: str) -> bool:
    return bool(re.fullmatch(rf"{GENERIC}|{BATCH}|{MOMENT}", folded(without_take(name))))


def first_words(name: str, count: int) -> str:
    """The whole name if `count` is 0."""
    words = re.match(rf"[\W_]*[^\W_]+(?:[\W_]+[^\W_]+){{0,{max(count - 1, 0)}}}", name)
    return words[0] if words and count else name


def class_names(
    places: Sequence[Place], words: int | None = None, ignore_folders: bool = False
) -> list[str]:
    """Each recording's class, for a new model. `words` is the user's `--name-words`."""
    folders = [()] * len(places) if ignore_folders else _class_folders(places)
    names = [own[0] if own else place.path.stem for own, place in zip(folders, places, strict=True)]
    if words is not None:
        return [first_words(name, words) for name in names]
    parents = [place.parent for place in places]
    telling = [name for name in names if not (is_generic(name) or name.isdigit())]
    if not any(folders) and not telling and (len({*parents}) > 1 or all(map(is_generic, names))):
        return parents
    # A folder of several recordings is a class. One that holds a single recording may be a take.
    if len({*names}) == len(names) or not any(folders):
        return _without_takes(names)
    return names


def _class_folders(places: Sequence[Place]) -> list[tuple[str, ...]]:
    """For each recording, the folders above it that may name its class, outermost first."""
    if not any(place.given for place in places):
        # `train apple/1.csv banana/1.csv`: the folders tell the classes apart, and names do not.
        parents, stems = {p.parent for p in places}, {p.path.stem for p in places}
        by_folder = len(parents) > 1 and min(len(parents), len(stems)) < len(places)
        folders = [(place.parent,) * by_folder for place in places]
    else:
        several = len({place.given for place in places}) > 1
        folders = [
            (p.home,) * several + p.path.relative_to(p.given).parts[:-1] if p.given else ()
            for p in places
        ]
    while any(folders) and all(re.fullmatch(BATCH, folded(own[0])) for own in folders if own):
        folders = [own[1:] for own in folders]
    people = all(own and re.fullmatch(PERSON, folded(own[0])) for own in folders)
    if people and (all(len(own) > 1 for own in folders) or recurring_names(places)):
        return [own[1:] for own in folders]
    return folders


def recurring_names(places: Sequence[Place]) -> list[str]:
    """The names that could be classes, if every folder has files of the same two or more."""
    folders = defaultdict(set)
    for place in places:
        folders[place.path.parent].add(without_take(place.path.stem))
    shared = sorted(filter(_is_wordy, set.intersection(*folders.values())))
    return shared if len(folders) > 1 and len(shared) > 1 else []


def _is_wordy(name: str) -> bool:
    plain = re.fullmatch(r"[^\W\d_]\D{2,}", name)
    return bool(plain) and not (is_generic(name) or SENSOR.fullmatch(name))


def _without_takes(names: list[str]) -> list[str]:
    """Numbers stay where they look like part of the class, as in `off`, `speed1` and `speed2`."""
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        family, number = _parted(name)
        families[family][name] = number
    numbers = [[text for text in own.values() if 0 < len(text) < 6] for own in families.values()]
    repeated = sum(len(own) > 1 for own in families.values())
    all_numbered = all(len(own) > 1 or family not in own for family, own in families.items())
    padded = any("01" in own for own in numbers)
    several = len(families) > 1 or not any(numbers)
    if not _are_counts(numbers) or not (repeated > 1 or (several and (all_numbered or padded))):
        return names
    # Now and then an id has no digit in it.
    dotted = {family for family, own in families.items() if any(f"{family}." in n for n in own)}
    starts = [name.partition(".")[0] for name in names]
    return [s if s in dotted else without_take(n) for s, n in zip(starts, names, strict=True)]


def _are_counts(families: list[list[str]]) -> bool:
    """Takes count up, or are numbered through. Speeds and sizes are round, or recur."""
    numbers = [int(text) for own in families for text in own]
    steps = [b - a for own in families for a, b in pairwise(sorted(map(int, own)))]
    if not steps:
        return len({*numbers}) < 2
    scattered = (
        len({*numbers}) == len(numbers) > 3 and sum(n % 5 > 0 for n in numbers) > len(numbers) / 2
    )
    return median(steps) <= 3 or scattered


def names_among(
    places: Sequence[Place], classes: Collection[str], options: Options, sound: bool
) -> list[str]:
    """Each recording's class, by the reading of the names that best fits a model's classes."""
    if options.name_words is not None or options.ignore_folders:
        return class_names(places, options.name_words, options.ignore_folders)
    known = set(map(folded, classes))
    # Beside `speed_1` and `speed_2`, `speed_3` is a new class and no take of `speed`.
    numbered = {without_take(name) for name in known} - known

    def trimmed(name: str) -> str:
        if folded(name) in known or folded(without_take(name)) in numbered:
            return name
        starts = (without_take(name), *(first_words(name, count) for count in (3, 2, 1)))
        # `walk_fast` is a new class beside `walk`, but `walk_ann_2` is a take of it.
        taken = re.search(r"\d", name)
        return next((s for s in starts if taken and folded(s) in known), without_take(name))

    def fit(names: list[str]) -> int:
        return sum(folded(name) in known for name in names)

    homes = [trimmed(place.home) for place in places]
    if fit(homes) == len(places):
        return homes
    usual = class_names(places, words=0)
    others = ([p.parent for p in places], [p.path.stem for p in places])
    best = max(([*map(trimmed, names)] for names in (usual, *others)), key=fit)
    if fit(best):
        return best
    # A new class's folder, unless its files' own names read like those of classes.
    flat = all(place.path.parent == places[0].given for place in places)
    if flat and not is_generic(homes[0]) and (sound or not all(map(_is_wordy, best))):
        return homes
    return [*map(trimmed, class_names(places))]


def normal_names(places: Sequence[Place]) -> list[str]:
    """With no labels, only a few folders of several recordings each are told apart."""
    names = [own[0] if own else NORMAL for own in _class_folders(places)]
    few = 1 < len({*names}) <= min(MOST_NORMAL_MODES, len(names) / 2)
    return names if few else [NORMAL] * len(names)


def subjects(places: Sequence[Place], classes: Sequence[str]) -> list[str]:
    """Who made each recording, if the rest of its name recurs across classes as a person's does."""
    people = []
    for place, name in zip(places, classes, strict=True):
        take = TAKE.fullmatch(place.path.stem)
        rest = folded(take["name"] if take else place.path.stem)
        rest = re.sub(rf"(^|[ _.-]){re.escape(folded(name))}($|[ _.-])", "", rest)
        people.append(rest or folded(place.path.parent.name))
    classes_of = Counter(person for person, _ in {*zip(people, classes, strict=True)})
    named = all(re.search(r"[^\W\d_]", person) and not is_generic(person) for person in classes_of)
    recurring = sum(classes_of[person] > 1 for person in people)
    return (
        people
        if named and len(classes_of) > 1 and recurring > len(people) / 2
        else [""] * len(people)
    )
