"""What goes wrong. Each fault has ended when its method returns, and says what it did."""

import random
import signal
import time
from collections.abc import Callable, Iterator
from functools import partial

from chaos.fleet import LEDGER, SECOND_VERSION, Fleet
from chaos.relay import Relay
from kafka_broker import Cluster

SESSION_SECONDS = 3
BROKER_SESSION_SECONDS = 4
NAMES = ("ada", "ben", "cyd", "dov", "eli")


class Faults:
    """Sleeps here are how long a fault lasts; nothing is being waited for."""

    def __init__(
        self,
        cluster: Cluster,
        relay: Relay,
        fleet: Fleet,
        chance: random.Random,
    ) -> None:
        self._cluster = cluster
        self._relay = relay
        self._fleet = fleet
        self._chance = chance

    def endless(self) -> Iterator[Callable[[], str]]:
        """Round after round, each with every kind once."""
        while True:
            for kind in self._chance.sample(KINDS, len(KINDS)):
                yield partial(kind, self)

    def kill(self) -> str:
        name, seconds = self._victim(), self._outage()
        self._fleet.stop(name, signal.SIGKILL)
        time.sleep(seconds)
        self._fleet.start(name)
        return f"kill -9 {name}, restart after {seconds:.1f} s"

    def pause(self) -> str:
        return self._freeze(self._past_the_session())

    def freeze(self) -> str:
        """About as long as standbys wait, and too short for the group to notice."""
        return self._freeze(self._chance.uniform(0.7, 2))

    def change_version(self) -> str:
        is_second = SECOND_VERSION not in self._fleet.command
        # Its own store has missed what the first has processed.
        second = (LEDGER, SECOND_VERSION, "-Xlost.state.action=skip")
        self._fleet.command = second if is_second else (LEDGER,)
        return f"roll to the {'second' if is_second else 'first'} topology{self._roll()}"

    def _roll(self) -> str:
        """Restarts every process, and now and then by kill -9."""
        killed = []
        for name in sorted(self._fleet.processes):
            is_killed = self._chance.random() < 0.15
            self._fleet.stop(name, signal.SIGKILL if is_killed else signal.SIGTERM)
            self._fleet.start(name).wait_to_say("state:")
            killed += [name] * is_killed
            time.sleep(self._chance.uniform(0, 0.7))
        return f" (kill -9 {', '.join(killed)})" if killed else ""

    def _freeze(self, seconds: float) -> str:
        name = self._victim()
        self._fleet.processes[name].send(signal.SIGSTOP)
        time.sleep(seconds)
        self._fleet.processes[name].send(signal.SIGCONT)
        return f"SIGSTOP {name} for {seconds:.1f} s"

    def terminate(self) -> str:
        name = self._victim()
        self._fleet.stop(name)
        self._fleet.start(name)
        return f"SIGTERM {name}, restart"

    def lose_state(self) -> str:
        name = self._victim()
        self._fleet.stop(name, signal.SIGKILL)
        self._fleet.delete_state(name)
        self._fleet.start(name)
        return f"kill -9 {name}, delete its state directory, restart"

    def scale(self) -> str:
        """From three processes to any other number, or back. One that returns has stale files."""
        running = sorted(self._fleet.processes)
        size = self._chance.choice((1, 2, 4, 5)) if len(running) == 3 else 3
        for name in self._chance.sample(running, max(len(running) - size, 0)):
            self._fleet.stop(name)
        spare = [name for name in NAMES if name not in running]
        for name in self._chance.sample(spare, max(size - len(running), 0)):
            self._fleet.start(name)
        return f"scale from {len(running)} to {size}"

    def cut(self) -> str:
        name, seconds = self._victim(), self._outage()
        with self._relay.cut(name):
            time.sleep(seconds)
        return f"cut {name} off for {seconds:.1f} s"

    def lose_replies(self) -> str:
        name, seconds = self._victim(), self._outage()
        with self._relay.losing_replies(name):
            time.sleep(seconds)
        return f"lose the replies to {name} for {seconds:.1f} s"

    def restart_broker(self) -> str:
        broker = self._chance.choice(self._cluster.brokers)
        is_clean = self._chance.random() < 0.5
        (broker.stop if is_clean else broker.kill)()
        time.sleep(BROKER_SESSION_SECONDS)
        broker.start()
        return f"{'SIGTERM' if is_clean else 'kill -9'} broker {broker.node_id}, restart"

    def _victim(self) -> str:
        return self._chance.choice(sorted(self._fleet.processes))

    def _past_the_session(self) -> float:
        return SESSION_SECONDS + self._chance.uniform(0.2, 2.5)

    def _outage(self) -> float:
        """As often too short for the group to notice as long enough."""
        return self._chance.choice((self._chance.uniform(0, 1.5), self._past_the_session()))


KINDS = (
    Faults.kill,
    Faults.pause,
    Faults.freeze,
    Faults.change_version,
    Faults.terminate,
    Faults.lose_state,
    Faults.scale,
    Faults.cut,
    Faults.lose_replies,
    Faults.restart_broker,
)
