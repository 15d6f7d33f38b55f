"""What the rules and scripts need from Snakemake's side: exact reruns, logs and messages.

Nothing here decides a number, so editing it reruns no stage.
"""
