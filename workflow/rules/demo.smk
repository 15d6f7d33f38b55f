rule write_demo_table:
    """Write the breast cancer data that scikit-learn ships."""
    output:
        "resources/breast_cancer.csv",
    log:
        "logs/write_demo_table.log",
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Writing the demo table"
    script:
        "../../scripts/write_demo_table.py"
