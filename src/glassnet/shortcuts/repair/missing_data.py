"""Confounds that no edit can undo, and the images that would."""

from collections.abc import Collection

from glassnet.render.page import percent
from glassnet.render.pictures import short
from glassnet.shortcuts.confounds import Survey
from glassnet.shortcuts.confounds.clues import THRESHOLD, find_clues
from glassnet.shortcuts.confounds.words import words_for
from glassnet.shortcuts.cues.registry import CONFOUND


def images_to_collect(survey: Survey, allowed: Collection[str], device: str, *, words: bool) -> str:
    """Empty unless the classes differ in something that is no background, mark, colour or texture, such as age. The
    words are asked only about data in which a blind baseline finds a confound."""
    if CONFOUND in allowed or find_clues(survey, [], THRESHOLD)[0].status != "problem":
        return ""
    found = words_for(survey, device, wanted=words)[0]
    if found is None or all(each.phrase.cue for each in found.candidates):
        return ""
    clues = find_clues(survey, found.attributes, THRESHOLD)
    lead = next((clue.attribute for clue in clues if clue.attribute and clue.status == "problem"), None)
    if lead is None or lead.phrase.cue:
        return ""
    name, (inside, rest) = short(survey.data.classes[lead.label]), map(percent, lead.rates)
    return (
        f"This data cannot teach the difference: {inside} of “{name}” look like {lead.phrase.whole}, and {rest} of the "
        f"rest, and no edit undoes that. Collect images of “{name}” that do not look so, and of the other classes that "
        "do, and give them as --new."
    )
