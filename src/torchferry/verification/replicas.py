"""Further runs of a script, which are started only when a difference needs explaining."""

from collections.abc import Callable
from typing import Any

from torchferry.verification.sides import Breakdown, SideRun
from torchferry.workers.wire import Array, Message

# Starts one more run of a side, with changes to its job.
Launch = Callable[..., SideRun]
CONTROL_PAIRS = 3


class Track:
    """A run of a script, with what it has reported so far."""

    def __init__(self, run: SideRun) -> None:
        self.run = run
        self.position = 0
        self.event: Message = {}
        self.pieces: dict[str, list[Any]] = {"printed": [], "logged": []}
        # The weights at this event's end, and before it.
        self.state: dict[str, Array] = {}
        self.before: dict[str, Array] = {}

    def receive(self, original: "Track | None" = None) -> Message:
        self.event = self.run.receive(original.run if original else None)
        self.position += 1
        for stream, pieces in self.pieces.items():
            pieces += self.event[stream]
        state = self.event.get("state", {})
        self.before = self.state
        self.state = state if "attribute" in self.event else {**self.state, **state}
        return self.event

    def go(self, gifts: Message) -> None:
        self.state = {**self.state, **gifts.get("weights", {})}
        self.run.send({"do": "go", **gifts})

    def follow(self, leader: "Track | None" = None) -> bool:
        """Takes the next event. False if the run has broken down, or gone another way."""
        try:
            event = self.receive()
        except Breakdown:
            return False
        return leader is None or event["event"] == leader.event["event"]


def gifts_of(original: Message, weights: bool = True) -> Message:
    """What keeps another run on the original's course: its new weights, and its gradients."""
    fresh = original.get("fresh", {}) if weights else {}
    given = {name: original["state"][name] for name in fresh}
    return {"weights": given, "gradients": original.get("gradients", {})}


class Replicas:
    """A *control* rounds differently from the original, and is given its gradients as the port is.
    A *repeat* is the original once more, with a false clock.
    """

    def __init__(self, launch: Launch, original: Track) -> None:
        self._launch, self._original = launch, original
        self._controls: list[Track] = []
        self._pairs = 0
        self._repeat: Track | None = None
        self._clocks = [True, False]
        self.strayed = False  # Whether a control has gone another way than the original.

    def go(self) -> None:
        for control in self._controls:
            control.go(gifts_of(self._original.event, weights=False))

    def follow(self) -> None:
        self._controls = self._keep_up(self._controls, self._original)

    def controls(self, pairs: int) -> list[Track]:
        """Each pair rounds opposite ways, so a ReLU that tipped in the port tips in one of them."""
        while self._pairs < pairs:
            self._pairs += 1
            trials = (2 * self._pairs - 1, 2 * self._pairs)
            pair = [Track(self._launch("original", nudge=trial)) for trial in trials]
            caught_up = self._catch_up(pair, weights=False)
            self.strayed |= len(caught_up) < len(pair)
            self._controls += caught_up
        return self._controls

    def repeat(self) -> Track | None:
        """With the true clock, if the false one ends a script that has a time limit."""
        position = self._original.position
        while self._repeat is not None or self._clocks:
            repeat = self._repeat or Track(
                self._launch("original", false_clock=self._clocks.pop(0))
            )
            while repeat.position < position and repeat.event.get("event") != "end":
                if repeat.position:
                    repeat.go({})
                if not repeat.follow():
                    break
            if (repeat.position, repeat.event.get("event")) == (
                position,
                self._original.event["event"],
            ):
                self._repeat = repeat
                return repeat
            repeat.run.close()
            self._repeat = None
        return None

    def again(self, side: str, **changes: Any) -> Track | None:
        """A new run of a side, brought to where the original is."""
        return next(iter(self._catch_up([Track(self._launch(side, **changes))], True)), None)

    def _catch_up(self, tracks: list[Track], weights: bool) -> list[Track]:
        """Past gradients are not kept, so one more run of the original gives them again."""
        position = self._original.position
        leader = self._original if position == 1 else Track(self._launch("original"))
        for number in range(position):
            if number:
                for track in tracks:
                    track.go(gifts_of(leader.event, weights))
                leader.go({})
            if leader is not self._original and not leader.follow():
                return []
            tracks = self._keep_up(tracks, leader)
        if leader is not self._original:
            leader.run.close()
        return [t for t in tracks if t.event["event"] == self._original.event["event"]]

    def _keep_up(self, tracks: list[Track], leader: Track) -> list[Track]:
        kept = [track for track in tracks if track.follow(leader)]
        for track in tracks:
            if track not in kept:
                self.strayed |= track in self._controls
                track.run.close()
        return kept
