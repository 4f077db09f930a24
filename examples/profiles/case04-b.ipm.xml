<ipm_job_profile>
<task ipm_version="2" mpi_rank="0" mpi_size="16">
<job nhosts="8"></job><host>node04</host><perf wtime="1.19643e0" mtime="5.63260e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.19643e0" mtime="5.63260e-1">
<func name="MPI_Alltoallv" count="12" bytes="436224">5.6326e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="1" mpi_size="16">
<job nhosts="8"></job><host>node08</host><perf wtime="1.21373e0" mtime="7.66799e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.21373e0" mtime="7.66799e-1">
<func name="MPI_Alltoallv" count="12" bytes="28416">7.6680e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="2" mpi_size="16">
<job nhosts="8"></job><host>node05</host><perf wtime="1.20516e0" mtime="7.57643e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.20516e0" mtime="7.57643e-1">
<func name="MPI_Alltoallv" count="12" bytes="106496">7.5764e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="3" mpi_size="16">
<job nhosts="8"></job><host>node08</host><perf wtime="1.21156e0" mtime="7.75078e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.21156e0" mtime="7.75078e-1">
<func name="MPI_Alltoallv" count="12" bytes="262240">7.7508e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="4" mpi_size="16">
<job nhosts="8"></job><host>node05</host><perf wtime="1.19815e0" mtime="7.50227e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.19815e0" mtime="7.50227e-1">
<func name="MPI_Alltoallv" count="12" bytes="401408">7.5023e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="5" mpi_size="16">
<job nhosts="8"></job><host>node06</host><perf wtime="1.19841e0" mtime="7.56854e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.19841e0" mtime="7.56854e-1">
<func name="MPI_Alltoallv" count="12" bytes="102400">7.5685e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="6" mpi_size="16">
<job nhosts="8"></job><host>node06</host><perf wtime="1.19109e0" mtime="7.46089e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.19109e0" mtime="7.46089e-1">
<func name="MPI_Alltoallv" count="12" bytes="492544">7.4609e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="7" mpi_size="16">
<job nhosts="8"></job><host>node02</host><perf wtime="1.21393e0" mtime="7.68426e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.21393e0" mtime="7.68426e-1">
<func name="MPI_Alltoallv" count="12" bytes="233792">7.6843e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="8" mpi_size="16">
<job nhosts="8"></job><host>node07</host><perf wtime="1.21271e0" mtime="6.43048e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.21271e0" mtime="6.43048e-1">
<func name="MPI_Alltoallv" count="12" bytes="614400">6.4305e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="9" mpi_size="16">
<job nhosts="8"></job><host>node03</host><perf wtime="1.20815e0" mtime="7.66671e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.20815e0" mtime="7.66671e-1">
<func name="MPI_Alltoallv" count="12" bytes="107008">7.6667e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="10" mpi_size="16">
<job nhosts="8"></job><host>node01</host><perf wtime="1.19772e0" mtime="7.48227e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.19772e0" mtime="7.48227e-1">
<func name="MPI_Alltoallv" count="12" bytes="165888">7.4823e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="11" mpi_size="16">
<job nhosts="8"></job><host>node04</host><perf wtime="1.20090e0" mtime="7.54216e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.20090e0" mtime="7.54216e-1">
<func name="MPI_Alltoallv" count="12" bytes="16448">7.5422e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="12" mpi_size="16">
<job nhosts="8"></job><host>node02</host><perf wtime="1.20550e0" mtime="7.61866e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.20550e0" mtime="7.61866e-1">
<func name="MPI_Alltoallv" count="12" bytes="229600">7.6187e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="13" mpi_size="16">
<job nhosts="8"></job><host>node03</host><perf wtime="1.21584e0" mtime="7.72099e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.21584e0" mtime="7.72099e-1">
<func name="MPI_Alltoallv" count="12" bytes="344064">7.7210e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="14" mpi_size="16">
<job nhosts="8"></job><host>node07</host><perf wtime="1.22041e0" mtime="6.57209e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.22041e0" mtime="6.57209e-1">
<func name="MPI_Alltoallv" count="12" bytes="299008">6.5721e-1</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="15" mpi_size="16">
<job nhosts="8"></job><host>node01</host><perf wtime="1.20606e0" mtime="7.66616e-1"></perf>
<regions><region label="ipm_noregion" wtime="1.20606e0" mtime="7.66616e-1">
<func name="MPI_Alltoallv" count="12" bytes="294912">7.6662e-1</func>
</region></regions></task>
</ipm_job_profile>
