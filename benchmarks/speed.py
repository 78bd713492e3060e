"""The wall time, CPU time and peak memory of every feature, and how an audit grows with its table.

Run: python benchmarks/speed.py [PART ...] [--inputs A,B] [--features A,B]

The parts are start, features, million, rows, columns and peers; by default all. Each measurement runs in a
new process, which this one starts, and so this one imports nothing large. It needs a Unix.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).parent
INPUTS = ("small", "adult", "large", "wide", "categories")
#: These time a peer beside us: dowhy, pgmpy, Fairlearn, BlackBoxAuditing, pandas.
PEER_SCRIPTS = ("audit_speed.py", "discovery.py race", "group_rates.py 20", "repair.py", "tables.py")
RSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10

ROLES = "{table} --protected {protected} --target {target}"
FULL = ROLES + " --confounders {confounders} --favorable {favorable}"
COMMANDS = {
    "discovery": f"discover {ROLES} --confounders {{confounders}}",
    "twins": f"twins {ROLES} --confounders {{confounders}} --out {{out}}/twins.parquet",
    "audit": f"audit {FULL} --model {{model}} --trust",
    "ranking": f"rank {FULL} --model {{model}} --trust",
    "decomposition": f"decompose {FULL} --group {{group}}",
    "certificate": "certify {audit}",
    "report": f"audit {FULL} --model {{model}} --trust --out {{out}}/report",
    "fair model": f"mitigate {FULL}",
    "repair": f"repair {ROLES} --out {{out}}/repaired.parquet",
}
FEATURES = ("reading", "discovery", "SCM", *list(COMMANDS)[1:])


def calls(cf, case, made, folder):
    """Each feature in Python. `made` has what the earlier ones returned."""
    data, roles, favorable = case.data, case.roles, case.favorable
    group = data[case.protected].value_counts().index[1]
    return {
        "reading": lambda: cf.read_table(folder / "table.csv"),
        "discovery": lambda: cf.discover(data, **roles),
        "SCM": lambda: cf.SCM(made("discovery").without([case.target]), attributes=case.protected).fit(data),
        "twins": lambda: made("SCM").counterfactual(data, {case.protected: group}),
        "audit": lambda: cf.audit(made("model"), data, favorable=favorable, **roles),
        "ranking": lambda: cf.rank_features(made("model"), data, favorable=favorable, **roles),
        "decomposition": lambda: cf.decompose(data, group=group, favorable=favorable, **roles),
        "certificate": lambda: cf.certify(made("audit")),
        "report": lambda: made("audit").save(folder / "audit"),
        "fair model": lambda: cf.FairClassifier(
            protected=case.protected, confounders=roles["confounders"]
        ).fit(case.features, data[case.target]),
        "repair": lambda: cf.Repair(case.protected).fit_transform(case.features),
    }


# What the child processes do. Each prints one line of JSON.


def prepare(name, folder):
    import joblib
    from speed_inputs import CASES

    case, folder = CASES[name](), Path(folder)
    case.data.to_csv(folder / "table.csv", index=False)
    joblib.dump(case.model(), folder / "model.joblib")
    words = {"confounders": ",".join(case.confounders), "favorable": str(case.favorable)}
    group = str(case.data[case.protected].value_counts().index[1])
    return {**case.roles, **words, "group": group, "shape": case.data.shape}


def time_feature(name, folder, feature):
    import joblib
    from speed_inputs import CASES

    cf, folder = loaded_library(), Path(folder)

    def stored(step):
        return folder / f"{step}.joblib"

    def made(step):
        if step not in kept:
            kept[step] = joblib.load(stored(step)) if stored(step).exists() else work[step]()
        return kept[step]

    kept, work = {}, calls(cf, CASES[name](), made, folder)
    needs = {"SCM": "discovery", "twins": "SCM", "certificate": "audit", "report": "audit"}
    made(needs.get(feature, "model"))
    result, seconds = timed(work[feature])
    if feature == "certificate":  # for its command
        made("audit").save(folder / "saved")
    if feature in needs.values():
        joblib.dump(result, stored(feature))
    return seconds


def time_adult(rows, own_model):
    from speed_inputs import example

    cf, case = loaded_library(), example("adult", rows)
    model = example("adult").model() if own_model else None
    return timed(lambda: cf.audit(model, case.data, "sex", "income"))[1]


def write_parquet(path, rows):
    from speed_inputs import write_applicants

    write_applicants(path, rows, 20)


def time_parquet(path):
    from speed_inputs import applicants

    cf, case = loaded_library(), applicants(20_000, 20)
    model = case.model()
    return timed(lambda: cf.audit(model, path, **case.roles))[1]


def time_width(columns):
    from speed_inputs import applicants

    cf, case = loaded_library(), applicants(20_000, columns)
    model = case.model()
    return timed(lambda: cf.audit(model, case.data, **case.roles))[1]


def loaded_library():
    """Imports are timed with the commands, not with the calls."""
    cf = import_module("causalfair")
    for name in ("audit", "certify", "rank_features", "decompose", "FairClassifier", "Repair"):
        getattr(cf, name)
    import_module("causalfair.report.page")
    return cf


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / RSS_PER_MB
    return result, {"wall": wall, "cpu": cpu, "mb": peak}


# What this process does.


def child(work, *arguments):
    command = [sys.executable, __file__, "--child", json.dumps([work.__name__, *arguments])]
    return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def process(*arguments):
    """The figures of a whole Python process. A certificate's verdict is its exit status."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        running = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(running.pid, 0)
        running.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        if running.returncode not in (0, 1, 3) or "Traceback" in errors.read():
            errors.seek(0)
            sys.exit(f"{' '.join(arguments)} failed:\n{errors.read()}")
    wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    return {"wall": wall, "cpu": cpu, "mb": usage.ru_maxrss / RSS_PER_MB}


def show(label, found, before=None):
    line = f"{label:44}{found['wall']:8.2f} s wall{found['cpu']:8.2f} s CPU{found['mb']:7.0f} MB"
    if before:
        line += f"   x{found['wall'] / before['wall']:.2f} wall, x{found['cpu'] / before['cpu']:.2f} CPU"
    print(line, flush=True)
    return found


def start(_):
    def least(*arguments):
        return min((process(*arguments) for _ in range(5)), key=lambda found: found["wall"])

    pandas = show("import pandas", least("-c", "import pandas"))
    show("import causalfair", least("-c", "import causalfair"), pandas)
    show("causalfair --help", least("-m", "causalfair", "--help"), pandas)
    show("causalfair audit --help", least("-m", "causalfair", "audit", "--help"), pandas)


def features(options):
    for name in options.inputs.split(","):
        with tempfile.TemporaryDirectory() as folder:
            words = child(prepare, name, folder)
            words |= {"table": f"{folder}/table.csv", "model": f"{folder}/model.joblib", "out": folder}
            words |= {"audit": f"{folder}/saved"}
            print("{}: {:,} rows, {} columns".format(name, *words["shape"]))
            for feature in options.features.split(","):
                show(f"  {feature}, Python", child(time_feature, name, folder, feature))
                if feature in COMMANDS and not options.python_only:
                    arguments = [word.format(**words) for word in COMMANDS[feature].split()]
                    show(f"  {feature}, causalfair {arguments[0]}", process("-m", "causalfair", *arguments))


def million(_):
    for own_model, label in ((True, "boosted trees"), (False, "reference model")):
        adult = show(f"Adult, {label}", child(time_adult, None, own_model))
        show(f"1,000,000 rows from Adult, {label}", child(time_adult, 1_000_000, own_model), adult)


def rows(_):
    before = None
    for count in (100_000, 1_000_000, 10_000_000):
        with tempfile.TemporaryDirectory() as folder:
            child(write_parquet, path := f"{folder}/table.parquet", count)
            before = show(f"{count:,} rows x 20 from Parquet", child(time_parquet, path), before)


def columns(_):
    narrow = show("20,000 rows x 15", child(time_width, 15))
    for count in (50, 150):
        show(f"20,000 rows x {count}", child(time_width, count), narrow)


def peers(_):
    for script in PEER_SCRIPTS:
        print(f"python benchmarks/{script}", flush=True)
        subprocess.run([sys.executable, *script.split()], cwd=HERE, check=True)


def main():
    parts = {part.__name__: part for part in (start, features, million, rows, columns, peers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--inputs", default=",".join(INPUTS))
    parser.add_argument("--features", default=",".join(FEATURES))
    parser.add_argument("--python-only", action="store_true", help="Leave out the features' commands.")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        name, *arguments = json.loads(options.child)
        print(json.dumps(globals()[name](*arguments)))
        return
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    for name in options.parts or parts:
        print(f"\n{name}")
        parts[name](options)


if __name__ == "__main__":
    main()
