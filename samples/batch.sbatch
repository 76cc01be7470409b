#!/usr/bin/env bash
# Spreads `undistort batch` over a Slurm job array, with a shard for each task. Its arguments are the command's:
#
#   sbatch --array=0-15 --gpus=1 --cpus-per-task=16 --mem=32G samples/batch.sbatch /data/raw -c camera.yaml -o /data/out
#
# A task that is preempted or requeued resumes, and so does the whole job if it is submitted again, with any number of
# tasks. All nodes must see the inputs and the output folder. UNDISTORT names the program if it is not on the PATH.
#SBATCH --job-name=undistort
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

count=${SLURM_ARRAY_TASK_COUNT:?submit this with sbatch --array=0-N}
if ((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN + 1 != count)); then
  echo "The array must be one range without gaps, such as 0-15." >&2
  exit 2
fi
exec "${UNDISTORT:-undistort}" batch --shard "$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN))/$count" "$@"
