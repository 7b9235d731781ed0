# CUDA 12.6 still runs on Pascal and Volta, which CUDA 13 has dropped.
FROM docker.io/pytorch/pytorch:2.6.0-cuda12.6-cudnn9-runtime
RUN pip install --no-cache-dir scikit-learn==1.6.1
