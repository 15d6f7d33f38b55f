import subprocess
import sys

MODEL = """
import importlib.util, json.tool, sys, tqdm, helper

# As torch.compile loads a kernel.
spec = importlib.util.spec_from_file_location("c7abc.main", "kernel.py")
sys.modules[spec.name] = importlib.util.module_from_spec(spec)

def build(): ...
"""
LISTING = """
from heldout.models.user_code import function_at, local_modules
function_at("model.py:build")
print(*local_modules())
"""


def test_libraries_and_compiled_kernels_are_not_the_users_code(tmp_path):
    for name, text in {"model": MODEL, "helper": "", "kernel": ""}.items():
        (tmp_path / f"{name}.py").write_text(text)
    listed = subprocess.check_output([sys.executable, "-c", LISTING], cwd=tmp_path, text=True)
    assert listed.split() == ["helper.py", "model.py"]
