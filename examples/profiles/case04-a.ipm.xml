<ipm_job_profile>
<task ipm_version="2" mpi_rank="0" mpi_size="16">
<job nhosts="8"></job><host>node01</host><perf wtime="1.19209e0" mtime="5.57951e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.19209e0" mtime="5.57951e-1">
<func name="MPI_Alltoallv" count="12" bytes="436224">5.5795e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="1" mpi_size="16">
<job nhosts="8"></job><host>node01</host><perf wtime="1.20329e0" mtime="7.59256e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.20329e0" mtime="7.59256e-1">
<func name="MPI_Alltoallv" count="12" bytes="28416">7.5926e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="2" mpi_size="16">
<job nhosts="8"></job><host>node02</host><perf wtime="1.20806e0" mtime="7.56097e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.20806e0" mtime="7.56097e-1">
<func name="MPI_Alltoallv" count="12" bytes="106496">7.5610e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="3" mpi_size="16">
<job nhosts="8"></job><host>node02</host><perf wtime="1.21069e0" mtime="7.73461e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.21069e0" mtime="7.73461e-1">
<func name="MPI_Alltoallv" count="12" bytes="262240">7.7346e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="4" mpi_size="16">
<job nhosts="8"></job><host>node03</host><perf wtime="1.19405e0" mtime="7.45082e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.19405e0" mtime="7.45082e-1">
<func name="MPI_Alltoallv" count="12" bytes="401408">7.4508e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="5" mpi_size="16">
<job nhosts="8"></job><host>node03</host><perf wtime="1.19444e0" mtime="7.50440e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.19444e0" mtime="7.50440e-1">
<func name="MPI_Alltoallv" count="12" bytes="102400">7.5044e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="6" mpi_size="16">
<job nhosts="8"></job><host>node04</host><perf wtime="1.20081e0" mtime="7.53854e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.20081e0" mtime="7.53854e-1">
<func name="MPI_Alltoallv" count="12" bytes="492544">7.5385e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="7" mpi_size="16">
<job nhosts="8"></job><host>node04</host><perf wtime="1.22512e0" mtime="7.75264e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.22512e0" mtime="7.75264e-1">
<func name="MPI_Alltoallv" count="12" bytes="233792">7.7526e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="8" mpi_size="16">
<job nhosts="8"></job><host>node05</host><perf wtime="1.22381e0" mtime="7.78794e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.22381e0" mtime="7.78794e-1">
<func name="MPI_Alltoallv" count="12" bytes="614400">7.7879e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="9" mpi_size="16">
<job nhosts="8"></job><host>node05</host><perf wtime="1.21747e0" mtime="7.73695e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.21747e0" mtime="7.73695e-1">
<func name="MPI_Alltoallv" count="12" bytes="107008">7.7369e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="10" mpi_size="16">
<job nhosts="8"></job><host>node06</host><perf wtime="1.20370e0" mtime="7.50754e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.20370e0" mtime="7.50754e-1">
<func name="MPI_Alltoallv" count="12" bytes="165888">7.5075e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="11" mpi_size="16">
<job nhosts="8"></job><host>node06</host><perf wtime="1.21741e0" mtime="7.65207e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.21741e0" mtime="7.65207e-1">
<func name="MPI_Alltoallv" count="12" bytes="16448">7.6521e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="12" mpi_size="16">
<job nhosts="8"></job><host>node07</host><perf wtime="1.20659e0" mtime="6.35559e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.20659e0" mtime="6.35559e-1">
<func name="MPI_Alltoallv" count="12" bytes="229600">6.3556e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="13" mpi_size="16">
<job nhosts="8"></job><host>node07</host><perf wtime="1.19839e0" mtime="6.31424e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.19839e0" mtime="6.31424e-1">
<func name="MPI_Alltoallv" count="12" bytes="344064">6.3142e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="14" mpi_size="16">
<job nhosts="8"></job><host>node08</host><perf wtime="1.22721e0" mtime="7.81968e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.22721e0" mtime="7.81968e-1">
<func name="MPI_Alltoallv" count="12" bytes="299008">7.8197e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="15" mpi_size="16">
<job nhosts="8"></job><host>node08</host><perf wtime="1.22843e0" mtime="7.84422e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.22843e0" mtime="7.84422e-1">
<func name="MPI_Alltoallv" count="12" bytes="294912">7.8442e-1</func>
</region></regions></task>
</ipm_job_profile>
