# Copy this file to the folder that you run Snakemake in; paths count from there.
# As it stands, it fits the folder that `phaze example` writes.

model: model.onnx
# Each is FILE or FILE:NAME. They are read in order.
events:
  - build.csv
# `columns`, `labels`, `weights` and `raw` are the options of `phaze build`, and may be left out.
labels: class
# The file for `phaze build --config`, if there is one. `batch_size` under [proof] sets the batch.
settings: phaze.toml
# The folder to write.
trigger: trigger

# The number of proving jobs.
shards: 2
# The cores of each job.
threads: 2
# The program, if it is not on the workers' PATH.
# phaze: /path/to/phaze
