executor: slurm
jobs: 100
retries: 2
keep-going: true
rerun-incomplete: true
# Seconds for a shared file system to show a finished job's files.
latency-wait: 60
# Otherwise the job's command, with the paths in it, passes through one more shell.
slurm-pass-command-as-script: true
default-resources:
  mem_mb: 6000
  # In minutes. A shard that runs out of time is retried, and goes on from its finished batches.
  runtime: 240
  # slurm_account: my-account
  # slurm_partition: my-partition
