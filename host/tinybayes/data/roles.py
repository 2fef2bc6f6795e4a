"""Deciding what each column is for: the label, an input, or bookkeeping."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np

from tinybayes.data.header import Header
from tinybayes.data.options import Options
from tinybayes.data.profile import FEW, GROUP_NAMES, Profile, Time
from tinybayes.data.table import LABEL_NAMES
from tinybayes.dataset import Column
from tinybayes.errors import TinybayesError
from tinybayes.limits import MAX_COLUMNS

# An input with this after a timestamp column's name is derived from that column, 0 to 24.
HOUR_OF_DAY = " (hour of day)"
UNIT_NAMES = {
    1e-9: "ns",
    1e-6: "µs",
    1e-3: "ms",
    1: "seconds",
    60: "minutes",
    3600: "hours",
    86400: "days",
}
OTHER_LABELS = (
    "give a file or folder per class (for just one, add --label-files), "
    "or learn what is normal with --anomaly"
)

Profiles = dict[str, Profile]


@dataclass
class Roles:
    """Which column does what. Names are those of the model, or of the first file."""

    inputs: list[Column] = field(default_factory=list)
    # None labels rows by file.
    label: str | None = None
    groups: list[str] = field(default_factory=list)
    # Two files' recording 1 are two recordings, but their subject 1 is one person.
    groups_span_files: bool = False
    # The column that says whose recording it is.
    subject: str | None = None
    weights: str | None = None
    time: Time | None = None
    # For each derived input, its timestamp column.
    hours: dict[str, Time] = field(default_factory=dict)
    # Why each other column is no input.
    left_out: dict[str, str] = field(default_factory=dict)


def assign(
    profiles: Profiles, options: Options, files: int, unnamed: str | None, constant: Collection[str]
) -> Roles:
    """Roles for training. There are `files` different names among the files and folders.

    `unnamed` is the first column, if the header leaves it blank as R and pandas do. The `constant`
    columns hold one word in every row.
    """
    header = Header(profiles)
    chosen = _named(header, options.columns, "--columns")
    ignored = _named(header, options.ignore, "--ignore")
    types = {header.require(name, "--type"): kind for name, kind in options.types.items()}
    answers = [name for name in _earlier_answers(profiles) if name not in chosen]
    constant = [name for name in constant if name not in chosen]
    label = _find_label(profiles, options, files, {*chosen, *ignored, *answers, *constant})
    if label in chosen or label in ignored:
        raise TinybayesError(f"{label!r} is the label, so --columns and --ignore cannot name it")
    roles = bookkeeping(profiles, options, {*chosen, *types, label}, unnamed)
    roles.label = label
    roles.left_out |= {name: "added by predict" for name in answers if name != label}
    roles.left_out |= dict.fromkeys(constant, "the same word in every row")
    roles.left_out |= dict.fromkeys(ignored, "ignored")
    for name in profiles:
        if chosen and name not in chosen and name != label:
            roles.left_out.setdefault(name, "not in --columns")
    for name in chosen or profiles:
        if name != label and name not in roles.left_out:
            profile = profiles[name]
            coded = profile.is_identifier and profile.distinct <= FEW and not options.stream
            kind = types.get(name) or ("categorical" if coded else profile.kind)
            roles.inputs.append(Column(name, kind))
    if options.time_of_day:
        name = header.require(options.time_of_day, "--time-of-day")
        roles.hours[name + HOUR_OF_DAY] = hour_source(profiles[name])
        roles.inputs = [c for c in roles.inputs if c.name != name] + [Column(name + HOUR_OF_DAY)]
        roles.left_out.pop(name, None)
    _check_inputs(roles, profiles, options)
    return roles


def _named(header: Header, given: Iterable[str], option: str) -> list[str]:
    """`a,b` is two columns, unless one has that very name."""
    names = (name for text in given for name in ([text] if header.find(text) else text.split(",")))
    return list(dict.fromkeys(header.require(name, option) for name in names))


def _earlier_answers(profiles: Profiles) -> list[str]:
    """The columns that `predict` added to a file, which would give the label away."""
    names = list(profiles)
    for at, name in enumerate(names):
        if name.endswith("_predicted") and names[at + 1 : at + 3] == ["confidence", "unknown"]:
            return names[at : at + 3] + [p for p in names[at + 3 :] if re.match("anomaly$|p_", p)]
    return []


def _find_label(profiles: Profiles, options: Options, files: int, taken: set[str]) -> str | None:
    """The label column, or None if each file or folder is a class."""
    if options.label_files:
        return None
    header = Header(profiles)
    if options.label:
        return header.require(options.label, "--label")
    others = (options.group, options.weights, options.time_of_day)
    taken = taken | {header.find(name) or name for name in others if name}
    free = [p for p in profiles.values() if p.name not in taken and p.words not in GROUP_NAMES]
    if name := next(filter(None, map(Header(p.name for p in free).find, LABEL_NAMES)), None):
        label: Profile | None = profiles[name]
    elif options.unlabelled:
        return None
    else:
        label = next((p for p in reversed(free) if not p.is_never_label), None)
        if options.stream and not (label and label.could_be_label):
            # Words cannot be a channel, so wherever they stand they are the label.
            words = (p for p in reversed(free) if p.kind == "categorical" and not p.is_never_label)
            label = next((p for p in words if p.distinct <= FEW and not p.is_mostly_blank), label)
        if files > 1 and not (label and label.could_be_label and not _is_sparse(label)):
            return None
        if label and label.is_mostly_blank:
            _check_no_likelier_label(label, free)
    if label is None:
        raise TinybayesError(f"no column can be the label; name one with --label, {OTHER_LABELS}")
    if label.kind == "numeric" and not label.whole and label.distinct > FEW / 2:
        raise TinybayesError(
            f"the label column {label.name!r} holds measurements, not classes; "
            f"name the label with --label, {OTHER_LABELS}"
        )
    return label.name


def _is_sparse(profile: Profile) -> bool:
    """Numbers that come and go are readings."""
    return profile.kind == "numeric" and len(profile.text) < 0.9 * len(profile.column)


def _check_no_likelier_label(blank: Profile, free: list[Profile]) -> None:
    """A mostly blank column may hold a few remarks, or the few labels that there are."""
    if filled := [p.name for p in free if p.could_be_label and not p.is_mostly_blank]:
        raise TinybayesError(
            f"the label may be {filled[-1]!r} or the mostly blank {blank.name!r}; "
            "name it with --label"
        )


def _check_inputs(roles: Roles, profiles: Profiles, options: Options) -> None:
    # Short messages, all different, look like IDs or categories; but nobody trains on those alone.
    names = [c.name for c in roles.inputs] or [n for n, w in roles.left_out.items() if w == "an ID"]
    lone = profiles.get(names[0]) if len(names) == 1 and not options.types else None
    if lone and lone.kind == "categorical" and lone.unique and lone.text.str.contains(" ").any():
        roles.inputs = [Column(lone.name, "text")]
        roles.left_out.pop(lone.name, None)
    if not roles.inputs:
        reasons = "".join(f"; {name!r} ({why})" for name, why in list(roles.left_out.items())[:4])
        raise TinybayesError(
            f"no column is left as an input beside the label {roles.label!r}{reasons}; "
            "see --columns and --separator"
        )
    if len(roles.inputs) > MAX_COLUMNS:
        raise TinybayesError(f"{len(roles.inputs)} columns is past the limit of {MAX_COLUMNS}")


def bookkeeping(
    profiles: Profiles, options: Options, inputs: Collection[str | None], unnamed: str | None = None
) -> Roles:
    """The roles of the columns that are not surely among `inputs`."""
    roles = Roles()
    clocks = {name: p.as_time() for name, p in profiles.items() if name not in inputs}
    unnamed_clock = len(profiles) > 1 and not (options.stream and any(clocks.values()))
    for place, (name, profile) in enumerate(profiles.items()):
        if name in inputs:
            continue
        first = place == 0 and len(profiles) > 2
        by_steps = unnamed_clock and profile.may_be_clock(place == 0 if options.stream else first)
        if options.stream and roles.time:
            by_steps = profile.keeps_step_with(profiles[roles.time.column])
        if time := clocks[name] or (profile.as_time(by_steps=True) if by_steps else None):
            # Of separate date and time columns, the one that changes more tells rows apart.
            if not roles.time or profile.distinct > profiles[roles.time.column].distinct:
                roles.time = time
            unit = f", read as {UNIT_NAMES[time.unit]}" if time.unit and options.stream else ""
            roles.left_out[name] = "a timestamp" + unit
        elif why := profile.bookkeeping(first, name == unnamed):
            roles.left_out[name] = why
            if profile.words in GROUP_NAMES:
                roles.groups.append(name)
            if profile.words == "subject":
                roles.subject = name
    roles.groups_span_files = all(profiles[name].words == "subject" for name in roles.groups)
    header = Header(profiles)
    if options.group:
        roles.groups, roles.groups_span_files = [header.require(options.group, "--group")], True
        roles.left_out[roles.groups[0]] = "names the recording"
        roles.subject = roles.groups[0]
    roles.groups_span_files &= not options.stream
    if options.weights:
        roles.weights = header.require(options.weights, "--weights")
        roles.left_out[roles.weights] = "the row weights"
    return roles


def hour_source(profile: Profile) -> Time:
    time = profile.as_time(surely=True)
    if time is None or np.isnan(time.hours(profile.column, profile.decimal)).all():
        raise TinybayesError(f"the column {profile.name!r} holds no time of day")
    return time
