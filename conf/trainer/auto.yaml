# Use one GPU if available, and otherwise the CPU.
# Training also accepts the arguments of Lightning's Trainer, such as gradient_clip_val or profiler.
accelerator: auto # or cpu, cuda
devices: 1 # GPUs or CPU processes per node
strategy: ddp_spawn # or ddp; used with more than one process
precision: auto # bf16 if the hardware supports it; or fp32, bf16
threads: null # CPU threads; null uses torch's default
checkpoint_every: 40 # updates
