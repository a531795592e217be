"""Checks that each package works alone in a clean environment, from its wheel and from a git URL.

The wheels are built from the sdists. The git installs are of the last commit.
"""

import os
import subprocess
import sys
import tempfile
import venv
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NO_TORCH = "python -c \"import importlib.util as u; assert not u.find_spec('torch')\""
JOBS = {
    "trainers": """
        for i in 1 2 3 4 5 6; do echo "a b $i"; done > words.txt
        formsense-train --corpus words.txt --out run --max-steps 3
        test -f run/done.json
        formsense study preset logic paper | grep -q small-lstm
        (formsense-study run logic || true) 2>&1 | grep -qF 'trainers[studies]'
        (formsense logic build || true) 2>&1 | grep -qF packages/logic-corpora
    """,
    "logic-corpora": f"""
        formsense-logic build --out corpus --train-size 300 --symbols 50
        formsense-logic verify corpus
        python -c "import datasets; assert len(datasets.load_dataset('corpus', 'grounding')['train']) == 300"
        {NO_TORCH}
    """,
    "attitude-corpora": f"""
        formsense-attitude build --out corpus equal_balanced --size 1000
        formsense-attitude verify corpus
        python -c "import datasets; assert len(datasets.load_dataset('corpus', 'equal_balanced')) == 3"
        {NO_TORCH}
    """,
    "probing": f"""
        for i in 1 2 3 4 5 6; do printf 'step,a,b\\n0,0.1,0.1\\n1,0.9,0.%s\\n2,1,1\\n' $i > run$i.csv; done
        formsense-probe curves run?.csv --compare a b
        printf '4 2\\nw 1 0\\nx 2 0\\ny 0 1\\nz 0 2\\n' > words.vec
        printf 'one: w x\\ntwo: y z\\n' > classes.txt
        formsense-probe embeddings words.vec --classes classes.txt
        (formsense-probe embeddings gpt2 --classes classes.txt || true) 2>&1 | grep -qF '[transformers]'
        {NO_TORCH}
    """,
}
STUDY = """
    formsense-study run logic --out study --seeds 1 --set corpus.names=syntactic \\
        --set corpus.train_size=300 --set training.max_steps=3 --set measure.samples=10
    grep -q '<img' study/report.html
    formsense-study new mine --from question-formation
    formsense-study run mine/study.toml --out mine/out --seeds 1 --set training.max_steps=3 \\
        --set corpus.train_size=300 --set training.model=medium-lstm --set tests.generalisation.size=50
    grep -q 'move-first' mine/out/report.html
"""


def run(*command: object, **options: object) -> None:
    ended = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if ended.returncode:
        sys.exit(f"{command} failed:\n{ended.stdout}{ended.stderr}")


def check(name: str, scratch: Path) -> None:
    home = scratch / name
    venv.create(home, with_pip=True, symlinks=True)  # a copy cannot be run while another thread forks
    install = home / "bin/python", "-m", "pip", "install", "--no-compile"
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"} | {
        "PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "HF_HOME": str(home / "cache"),
        "HF_HUB_OFFLINE": "1",
    }

    def job(script: str, how: str) -> None:
        run("bash", "-exc", script, cwd=tempfile.mkdtemp(dir=scratch), env=environment)
        print(f"formsense-{name} works {how}", flush=True)

    (wheel,) = scratch.glob(f"dist/formsense_{name.replace('-', '_')}-*.whl")
    # The same torch as here, which is already at hand.
    run(*install, wheel, *([f"torch=={version('torch').partition('+')[0]}"] if name == "trainers" else []))
    job(JOBS[name], "from its wheel")
    url = f"git+file://localhost{ROOT}#subdirectory=packages/{name}"
    run(*install, "--force-reinstall", "--no-deps", url)
    job(JOBS[name], "from a git URL")
    if name == "trainers":
        run(*install, f"{wheel}[studies]", *set(scratch.glob("dist/*.whl")) - {wheel})
        job(STUDY, "with the studies extra")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        build = sys.executable, "-m", "build", "--outdir", Path(folder, "dist")
        list(pool.map(lambda name: run(*build, ROOT / "packages" / name), JOBS))
        list(pool.map(lambda name: check(name, Path(folder)), JOBS))
