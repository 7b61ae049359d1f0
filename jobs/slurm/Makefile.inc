slurmdir = $(pkgdatadir)/slurm
dist_slurm_SCRIPTS = jobs/slurm/matmul.sbatch jobs/slurm/predict.sbatch jobs/slurm/train.sbatch

# The installed scripts run the command that was installed with them, whatever is on PATH, and
# have srun speak to its MPI.
install-data-hook:
	cd '$(DESTDIR)$(slurmdir)' && \
	$(SED) -i -e 's|{COVEY:-covey}|{COVEY:-$(bindir)/covey}|' \
		-e 's|{COVEY_SLURM_MPI:-pmi2}|{COVEY_SLURM_MPI:-$(SLURM_MPI)}|' \
		matmul.sbatch predict.sbatch train.sbatch
