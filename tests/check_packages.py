"""Install the last commit in three ways, each in a new environment, and run the demo there.

Usage: python tests/check_packages.py CLANG
"""

import os
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NUMERICAL_PACKAGES = ("numba", "numpy", "scikit-learn", "scipy")
MISTYPED_SCRIPT = "import noisecore as nc\nnc.ReliefF(n_neighbors='ten')\n"


class VirtualEnvironment:
    def __init__(self, directory):
        self.directory = directory
        venv.create(directory, with_pip=True)

    def run_python(self, *arguments, **variables):
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        command = [self.directory / "bin/python", *arguments]
        subprocess.run(command, cwd=self.directory, env=inherited | variables, check=True)

    def install_packages(self, *requirements, **variables):
        self.run_python("-m", "pip", "install", "--quiet", *requirements, **variables)

    def run_demo(self):
        self.run_python(ROOT / "examples/demo.py")
        subprocess.run([self.directory / "bin/noisecore", "--version"], check=True)


def get_oldest_requirements():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    bounds = dict(requirement.split(">=") for requirement in project["dependencies"])
    return [f"{name}=={bounds[name]}" for name in NUMERICAL_PACKAGES]


def check_types(environment):
    """A type checker must resolve the lazy exports."""
    environment.install_packages("mypy")
    process = subprocess.run(
        [environment.directory / "bin/mypy", "-c", MISTYPED_SCRIPT],
        cwd=environment.directory,
        capture_output=True,
        text=True,
    )
    assert "[arg-type]" in process.stdout, process.stdout


def main(clang, directory):
    subprocess.run(["git", "clone", "--quiet", ROOT, directory / "clone"], check=True)
    wheel, sdist, git = (VirtualEnvironment(directory / name) for name in ("wheel", "sdist", "git"))
    wheel.install_packages("build")
    wheel.run_python("-m", "build", "--outdir", directory, directory / "clone")

    print("The wheel, with the newest releases and no extras", flush=True)
    wheel.install_packages(*directory.glob("*.whl"))
    wheel.run_demo()
    check_types(wheel)

    print("A git URL", flush=True)
    git.install_packages(f"git+{ROOT.as_uri()}")
    git.run_demo()

    print("The sdist, with Clang and", *get_oldest_requirements(), flush=True)
    (archive,) = directory.glob("*.tar.gz")
    wheels_only = f"--only-binary={','.join(NUMERICAL_PACKAGES)}"
    requirements = [f"{archive}[test]", "imbalanced-learn", *get_oldest_requirements()]
    sdist.install_packages(
        wheels_only, *requirements, CXX=clang, CMAKE_ARGS="-DNOISECORE_WERROR=ON"
    )
    sdist.run_demo()
    sdist.run_python("-m", "pytest", "-q", "-n", "auto", ROOT / "tests")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(temporary))
