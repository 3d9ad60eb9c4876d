#!/usr/bin/env python3
"""Search diarization options on a labelled data directory, and write the best as a conf file.

Other settings, and --config, are the starting point. The held-out figure leaves out one
recording (or pool) at a time.
"""

import shlex
from pathlib import Path

from spkseg.cli.program import Parser, given_settings, run
from spkseg.errors import SpksegError
from spkseg.io.store.owned import owned_file, require_replaceable
from spkseg.io.store.text import write_lines
from spkseg.options import canonical
from spkseg.pipeline.diarize.settings import DEFAULT
from spkseg.pipeline.diarize.tune import describe, grid_of, tune

HEADING = "# Written by steps/tune.py"
METRICS = {"roles": "role errors", "der": "DER"}


def main() -> int:
    parser = Parser(__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="a labelled data directory")
    parser.add_argument("conf", type=Path, metavar="CONF", help="the file to write")
    parser.add_argument(
        "--search",
        action="append",
        required=True,
        metavar="NAME=A,B,...",
        help="a setting and the values to try; repeat it for a grid",
    )
    parser.add_argument("--metric", choices=METRICS, default="roles", help="default: roles")
    parser.add_switch("--use-segments", "give the system DATA's segments; else it finds its own")
    parser.add_argument("--reference", type=Path, metavar="FILE", help="labels, if DATA has none")
    parser.add_options(DEFAULT)
    args = parser.parse_args()
    require_replaceable([args.conf])
    if args.conf.resolve().is_relative_to(args.data.resolve()):
        raise SpksegError(f"{args.conf}: the output cannot go inside the data directory")

    base, grid = given_settings(args), grid_of(args.search)
    found = tune(args.data, base, grid, args.metric, args.use_segments, args.reference)
    rates, best = found.rates, found.best
    summary = [
        f"{METRICS[args.metric]} on {len(found.totals)} recordings or pools, "
        f"with {'the given segments' if args.use_segments else 'automatic segments'}:",
        f"  {rates[0]:7.2%}  before tuning",
        f"  {found.held_out_rate:7.2%}  held out: each under the choice made on the others",
        f"  {rates[best]:7.2%}  on the tuning data itself, which flatters",
        f"chosen: {describe(found.candidates[best])}",
    ]
    if best and found.held_out_rate >= rates[0]:
        summary.append("Held out, this search gains nothing: prefer the settings that you had.")
    table = [f"  {r:7.2%}  {describe(c)}" for r, c in zip(rates, found.candidates, strict=True)]
    notes = [*summary, "all candidates, on the tuning data:", *table]
    values = {canonical(name): value for name, value, _ in base + found.candidates[best]}
    settings = [f"{name}={shlex.quote(value)}" for name, value in values.items()]
    with owned_file(args.conf) as staged:
        write_lines(staged, [HEADING, *(f"# {note}" for note in notes), *settings])
    print(*notes, sep="\n")
    return int(bool(found.failed))


if __name__ == "__main__":
    run(main)
