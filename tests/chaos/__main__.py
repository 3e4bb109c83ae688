"""Puts three processes of a stateful application through faults, and audits what they commit."""

import argparse
import random
import shutil
import sys
import tempfile
from pathlib import Path

from chaos.run import GUARANTEES, Scenario, make_cluster, run


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=random.randrange(10**6), help="picks the faults (random)")
    add("--faults", type=int, default=24, help="how many for each guarantee (24)")
    add("--guarantee", choices=GUARANTEES, help="only this one (both, in turn)")
    add("--brokers", type=int, choices=(1, 3), default=1, help="also the replication factor (1)")
    add("--standbys", type=int, default=1, help="num.standby.replicas (1)")
    add("-X", action="append", default=[], metavar="KEY=VALUE", help="any other setting")
    add("--keep", action="store_true", help="keep the logs even if all is well")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    settings = {key: value for key, _, value in (text.partition("=") for text in options.X)}
    directory = Path(tempfile.mkdtemp(prefix="weir-chaos-"))
    print(f"Seed {options.seed}. Logs are in {directory}, and stay there after a failure.")
    with make_cluster(directory / "kafka", options.brokers) as cluster:
        for guarantee in [options.guarantee] if options.guarantee else GUARANTEES:
            print(f"\n{guarantee}:", flush=True)
            scenario = Scenario(
                options.seed,
                options.faults,
                guarantee,
                options.standbys,
                settings,
            )
            audit = run(cluster, directory / guarantee, scenario).audit
            if audit.problems:
                print(f"\nFAILED, with {len(audit.problems)} problems:")
                print(*audit.problems[:10], sep="\n")
                return 1
            print(f"passed: {audit.payments} records, none lost, {audit.repeats} repeated")
    if not options.keep:
        shutil.rmtree(directory)
    return 0


if __name__ == "__main__":
    sys.exit(main())
