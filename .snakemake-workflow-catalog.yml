usage:
  desc: Install the library first, with `pip install .` in a clone. The rules import it.
  software-stack-deployment:
    conda: true
  report: true
