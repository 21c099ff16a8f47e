"""What a student is told, from what Schoolbell has written on the pod. See docs/jupyterhub.md."""

import json
import math
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from tornado.web import HTTPError

Json = dict[str, Any]

COURSE = "schoolbell.dev/course"
SECTION = "schoolbell.dev/section"

# The reasons for a wait that ends by itself. Any that is not here or in `wait_sentence` is
# a mistake in the set-up, or a budget's refusal.
WAITS = {
    "NodePreparing": "A GPU is being set up for you",
    "ImagePulling": "Your course's software is being copied to your GPU's machine",
    "SeatBeingVacated": "Your seat is free as soon as the last person's server has stopped",
    "MakingRoom": "Other work is being stopped to make room for you",
    "ClassNotStarted": "Your seat is free when your class starts",
    "ClassDue": "The free GPUs are booked for a class, so you are waiting for another",
    "NoSpareSeat": "The budget is used up, so you are waiting for a GPU that nobody needs",
    "AtMaxGpus": "All the GPUs that your budget may hold are taken, so you are waiting for one",
    "VolumeNotReady": "Your storage is being prepared",
    "OtherGate": "Another part of the cluster is holding your server back",
    "GroupIncomplete": "The rest of your group has yet to start",
    "OthersStopping": "The rest of your group is being stopped",
}

# The event of a stop has no code, so a cause is known by some of its words. Any other is quoted.
STOPS = {
    "booked class": "a class needed its seat.",
    "class is over": "its class was over.",
    "idle": "its GPU was idle for too long.",
    "no GPU-hours left": "your own GPU hours were used up.",
    "budget has nothing left": "the budget that paid for it was used up.",
    "more GPU memory": (
        "it used more GPU memory than its seat had. Use a smaller batch or model, and shut down"
        " the kernels that you do not need."
    ),
}


class RefusalError(HTTPError):
    """Ends a spawn. The hub shows `jupyterhub_message` as text, with no status or traceback."""

    def __init__(self, sentence: str) -> None:
        super().__init__(403, "%s", sentence)
        self.jupyterhub_message = sentence


def annotation(pod: Json, name: str) -> str:
    return str(pod["metadata"].get("annotations", {}).get(f"schoolbell.dev/{name}", ""))


def record(pod: Json, name: str) -> Json:
    return dict(json.loads(annotation(pod, name) or "{}"))


def verdict(pod: Json) -> Json:
    """The operator's condition on a waiting pod, which is empty for the first second."""
    conditions = pod["status"].get("conditions", [])
    return next((it for it in conditions if it["type"] == "schoolbell.dev/Seated"), {})


def count(number: float, unit: str) -> str:
    return f"{number:g} {unit}{'' if number == 1 else 's'}"


def ordinal(number: int) -> str:
    endings = {} if number % 100 in {11, 12, 13} else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"


def time_until(time: str | None) -> str | None:
    """None once it has passed, as no estimate is better than a stale one."""
    seconds = (datetime.fromisoformat(time) - datetime.now(UTC)).total_seconds() if time else 0
    if seconds <= 0:
        return None
    minutes = math.ceil(seconds / 60)
    return count(minutes, "minute") if minutes < 120 else count(round(minutes / 60), "hour")


def time_left(microhours: int, prefix: str = "") -> str:
    """Rounded down, so that nobody is promised time that they do not have."""
    if microhours < 10**6:
        return count(microhours * 60 // 10**6, f"{prefix}minute")
    return count(microhours // 100_000 / 10, f"{prefix}hour")


def wait_sentence(pod: Json) -> str | None:
    """What to tell the owner of a gated pod, or None if waiting will not help."""
    reason, place = verdict(pod).get("reason"), record(pod, "place")
    expected = time_until(place.get("expectedStart"))
    estimate = expected and f"about {expected}"
    if reason is None:
        words = "Looking for a GPU for you"
    elif reason == "NoSeat" or "position" in place:
        position = f"{ordinal(place['position'])} " if "position" in place else ""
        words = f"You are {position}in line for a GPU"
    elif reason == "NodeStarting":
        words = "A GPU is starting for you"
        usual = time_until(place.get("usualStart"))
        estimate = f"about {usual}" if usual else expected and f"at most {expected}"
    elif reason in WAITS and not is_too_big(pod):
        words = WAITS[reason]
    else:
        return None
    return f"{words}, {estimate}." if estimate else f"{words}."


def is_too_big(pod: Json) -> bool:
    """It would be over a limit on GPUs or seats even if nothing else ran."""
    return "Ask for fewer" in verdict(pod).get("message", "")


def lacks_booked_seat(pod: Json) -> bool:
    """Whether a class's own student might be spared this wait or refusal."""
    is_own_limit = record(pod, "place").get("ownLimit", False)
    reasons = {"NoSeat", "ClassDue", "NoSpareSeat", "BudgetCommitted"}
    reason = verdict(pod).get("reason")
    return reason in reasons or (reason == "BudgetSpent" and is_own_limit)


def hours_sentence(terms: Json) -> str:
    if (left := terms.get("microGpuHoursLeft")) is None:
        return ""
    hours, rate = time_left(left, "GPU-"), terms["microGpus"]
    if "class" in terms:
        return f"Time in class uses none of your own hours, and you have {hours} left."
    here = time_left(left * 10**6 // rate) if left and rate not in {0, 10**6} else None
    return f"You have {hours} left{f', or {here} on this seat' if here else ''}."


@dataclass(frozen=True)
class Voice:
    """The sentences that depend on the site."""

    zone: ZoneInfo
    # Who can raise a limit or mend the set-up. An instructor may have no right to do either.
    contact: str

    def _when(self, time: str) -> str:
        local = datetime.fromisoformat(time).astimezone(self.zone)
        return f"{local:%A} {local.day} {local:%B at %H:%M %Z}"

    def patience(self, pod: Json, deadline: datetime) -> str:
        """A seat may yet come sooner than expected, so this is no refusal."""
        expected = record(pod, "place").get("expectedStart")
        if not expected or datetime.fromisoformat(expected) <= deadline:
            return ""
        return f"You can wait only until {deadline.astimezone(self.zone):%H:%M %Z}."

    def no_course(self, is_lti: bool) -> str:
        launch = "open this hub from your course's own page, or " if is_lti else ""
        return f"You are in no course that has GPUs, so {launch}ask {self.contact} to add you."

    def no_section(self, course: str, has_one: bool) -> str:
        if has_one:
            return "This is homework. For a booked seat in your class, start with your section."
        return (
            f"You are in no section of {course}, so no section's seat is booked for you. If that"
            f" is wrong, tell {self.contact}."
        )

    def denial(self, status: int | None, body: str) -> str:
        if status in {400, 403, 422} and "exceeded quota" not in body:
            return f"This GPU server is not set up properly, so tell {self.contact}."
        return (
            "The cluster is not taking GPU servers just now, so try again in a few minutes, and"
            f" tell {self.contact} if this lasts."
        )

    def refusal(self, pod: Json) -> str:
        reason, place = verdict(pod)["reason"], record(pod, "place")
        course = pod["metadata"]["labels"].get(COURSE)
        work = course or "work outside class"
        # A booked seat needs none of a student's own hours.
        homework = f"{course} homework" if course else work
        if reason == "AtUserSeats" and not is_too_big(pod):
            return "You already have as many GPU servers as you may, so stop one and try again."
        if reason not in {"BudgetSpent", "BudgetCommitted"}:
            return f"GPUs are not set up properly for {work} ({reason}), so tell {self.contact}."
        if "has no period" in verdict(pod).get("message", ""):
            cause = f"The GPU budget for {work} does not cover today"
        elif reason == "BudgetSpent" and place.get("ownLimit"):
            cause = f"Your GPU hours for {homework} are used up"
        elif reason == "BudgetSpent":
            cause = f"The shared GPU budget for {work} is used up"
        elif place.get("ownLimit"):
            cause = f"You have too few GPU hours free for {homework} to start a server"
        else:
            cause = f"The rest of the GPU budget for {work} is kept for classes and running work"
        renewal = f", or wait until {place['renews']}" if "renews" in place else ""
        return f"{cause}, so ask {self.contact} for more{renewal}."

    def seat(self, pod: Json) -> str:
        terms = record(pod, "terms")
        course, section = terms.get("course"), terms.get("section")
        if "class" in terms:
            purpose = f" for your {course} class{f', section {section}' if section else ''}"
        else:
            purpose = f" for {course} homework"
        sentences = [f"You have a GPU{purpose if course else ''}."]
        if until := terms.get("sureUntil"):
            sentences.append(f"It is yours until {self._when(until)}.")
        if leave_by := annotation(pod, "leave-by"):
            sentences.append(f"A class may need the seat on {self._when(leave_by)}.")
        if until:
            sentences.append(
                "Once your time is up, the server can be stopped for a class, a spent budget or a"
                " rule of the cluster. Not every notebook shows the warning, so save often."
            )
        return " ".join(filter(None, [*sentences, hours_sentence(terms)]))

    def last_stop(self, stop: Json) -> str:
        """`stop` has the time and the words of the operator's event, or else of its warning."""
        quoted = stop["message"].partition(", because ")[2]
        if not stop["seen"]:
            # The rest is advice for a server that still runs.
            quoted = quoted.partition(". ")[0] + "."
        # Only a cause's own words count, and not the details that follow in brackets.
        cause = next((STOPS[it] for it in STOPS if it in quoted.partition("(")[0]), quoted)
        was = "was stopped" if stop["seen"] else "was due to be stopped"
        return f"Your last server {was} on {self._when(stop['at'])}, because {cause}"
