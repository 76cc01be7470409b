#!/usr/bin/env bash
# Spreads `undistort batch` over a Slurm job array, with a shard for each task. Its arguments are the command's:
#
#   sbatch --array=0-15 --gpus=1 --cpus-per-task=16 --mem=32G samples/batch.sbatch /data/raw -c camera.yaml -o /data/out
#
# A task that is preempted or requeued resumes, and so does the whole job if it is submitted again, with any number of
# tasks. All nodes must see the inputs and the output folder. UNDISTORT names the program if it is not on the PATH.
# To submit only some tasks again, say how many there were:
#
#   UNDISTORT_SHARDS=16 sbatch --array=3,7 ...
#
#SBATCH --job-name=undistort
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

tasks=${SLURM_ARRAY_TASK_COUNT:?submit this with sbatch --array=0-N}
if [[ -z ${UNDISTORT_SHARDS:-} ]] && ((tasks == 1 || SLURM_ARRAY_TASK_MAX + 1 != tasks)); then
  echo "The array must be a whole range from 0, such as 0-15. For a part of one, set UNDISTORT_SHARDS to its size." >&2
  exit 2
fi
exec "${UNDISTORT:-undistort}" batch --shard "$SLURM_ARRAY_TASK_ID/${UNDISTORT_SHARDS:-$tasks}" "$@"
