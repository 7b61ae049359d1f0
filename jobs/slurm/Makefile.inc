slurmdir = $(pkgdatadir)/slurm
dist_slurm_SCRIPTS = jobs/slurm/matmul.sbatch jobs/slurm/predict.sbatch jobs/slurm/train.sbatch

# The installed scripts run the command that was installed with them, whatever is on PATH.
install-data-hook:
	cd '$(DESTDIR)$(slurmdir)' && \
	$(SED) -i 's|{COVEY:-covey}|{COVEY:-$(bindir)/covey}|' matmul.sbatch predict.sbatch train.sbatch
