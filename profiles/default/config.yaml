# Snakemake reads this by itself, and it overrides --profile, so it holds nothing about a site.

# Receipts compare the content of code, settings and inputs. Snakemake's own triggers for those
# would rerun a job after a reinstall, or after a failed attempt with other settings.
rerun-triggers: [mtime, software-env]
scheduler: greedy
quiet: [host, reason]
# After a kill, the same command goes on. heldout's own lock, which ends with its process, still
# refuses a second run.
nolock: true
rerun-incomplete: true
