from tests.kernels.test_cpu import run_python


def test_package_import_is_lazy():
    code = (
        "import sys, noisecore; print({'numpy', 'sklearn', 'numba', 'polars'} & set(sys.modules))"
    )
    assert run_python(code).stdout.strip() == "set()"


def test_every_public_name_loads_without_the_extras():
    extras = ["dask", "distributed", "pandas", "pyarrow", "matplotlib", "jinja2", "python_calamine"]
    code = f"import sys; sys.modules.update(dict.fromkeys({extras})); from noisecore import *"
    process = run_python(code)
    assert (process.returncode, process.stderr) == (0, "")


def test_audit_does_not_import_scikit_learn(tmp_path):
    (path := tmp_path / "table.csv").write_text("a,label\n1,x\n2,y\n")
    code = "import sys; sys.modules['sklearn'] = None; from noisecore.cli import main; "
    assert run_python(f"{code}main(['audit', {str(path)!r}])").returncode == 0
