import hashlib
import json
import os
import py_compile
import subprocess
import sys

LISTING = """
import json
from heldout.user_code import loaded_files, loaded_libraries
from heldout.user_code import function_at
function_at("model.py:build")()
print(json.dumps([loaded_files(), sorted(loaded_libraries())]))
"""
KERNEL = """
import importlib.util, json.tool, sys, tempfile, tqdm, helper

def load(name, file):
    spec = importlib.util.spec_from_file_location(name, file)
    spec.loader.exec_module(importlib.util.module_from_spec(spec))

def build():
    load("c7abc.main", "kernel.py")  # As torch.compile names a kernel.
    load("plugin", "plugin.py")
    with tempfile.NamedTemporaryFile(suffix=".py") as launcher:  # As Triton loads one.
        load("__launcher", launcher.name)
"""
FORKING = """
import os

def build():
    if not os.fork():
        import helper
        os._exit(0)
    os.wait()
"""


def loaded(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.py").write_text(text)
    return json.loads(subprocess.check_output([sys.executable, "-c", LISTING], cwd=folder))


def test_libraries_and_compiled_kernels_are_not_the_users_code(tmp_path):
    files, libraries = loaded(tmp_path, model=KERNEL, helper="", kernel="", plugin="")
    assert list(files) == ["helper.py", "model.py", "plugin.py"]
    assert libraries == ["tqdm"]


def test_the_hash_is_that_of_the_bytes_that_ran(tmp_path):
    model = "import helper\ndef build(): open('helper.py', 'w').write('N = 2')"
    files, _ = loaded(tmp_path, model=model, helper="N = 1")
    assert files["helper.py"] == hashlib.sha256(b"N = 1").hexdigest()


def test_what_a_forked_worker_imports_counts(tmp_path):
    assert "helper.py" in loaded(tmp_path, model=FORKING, helper="")[0]


def test_cached_bytecode_hides_no_edit(tmp_path):
    helper = tmp_path / "helper.py"
    helper.write_text("N = 1")
    py_compile.compile(helper)
    before = helper.stat()
    helper.write_text("N = 2")
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    model = "import helper\ndef build(): open('seen', 'w').write(str(helper.N))"
    loaded(tmp_path, model=model)
    assert (tmp_path / "seen").read_text() == "2"
