<ipm_job_profile>
<task ipm_version="2" mpi_rank="0" mpi_size="16">
<job nhosts="8"></job><host>node01</host><perf wtime="2.35747e0" mtime="1.91713e0"></perf>
<regions><region label="ipm_noregion" wtime="2.35747e0" mtime="1.91713e0">
<func name="MPI_Alltoallv" count="12" bytes="362496">1.9171e0</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="1" mpi_size="16">
<job nhosts="8"></job><host>node01</host><perf wtime="2.36186e0" mtime="1.91515e0"></perf>
<regions><region label="ipm_noregion" wtime="2.36186e0" mtime="1.91515e0">
<func name="MPI_Alltoallv" count="12" bytes="12672">1.9151e0</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="2" mpi_size="16">
<job nhosts="8"></job><host>node02</host><perf wtime="2.36215e0" mtime="1.92110e0"></perf>
<regions><region label="ipm_noregion" wtime="2.36215e0" mtime="1.92110e0">
<func name="MPI_Alltoallv" count="12" bytes="770048">1.9211e0</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="3" mpi_size="16">
<job nhosts="8"></job><host>node02</host><perf wtime="2.36306e0" mtime="1.91847e0"></perf>
<regions><region label="ipm_noregion" wtime="2.36306e0" mtime="1.91847e0">
<func name="MPI_Alltoallv" count="12" bytes="309248">1.9185e0</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="4" mpi_size="16">
<job nhosts="8"></job><host>node03</host><perf wtime="2.37223e0" mtime="1.92549e0"></perf>
<regions><region label="ipm_noregion" wtime="2.37223e0" mtime="1.92549e0">
<func name="MPI_Alltoallv" count="12" bytes="208896">1.9255e0</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="5" mpi_size="16">
<job nhosts="8"></job><host>node03</host><perf wtime="2.37223e0" mtime="1.92736e0"></perf>
<regions><region label="ipm_noregion" wtime="2.37223e0" mtime="1.92736e0">
<func name="MPI_Alltoallv" count="12" bytes="487424">1.9274e0</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="6" mpi_size="16">
<job nhosts="8"></job><host>node04</host><perf wtime="2.36729e0" mtime="1.92328e0"></perf>
<regions><region label="ipm_noregion" wtime="2.36729e0" mtime="1.92328e0">
<func name="MPI_Alltoallv" count="12" bytes="475776">1.9233e0</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="7" mpi_size="16">
<job nhosts="8"></job><host>node04</host><perf wtime="2.36729e0" mtime="1.92349e0"></perf>
<regions><region label="ipm_noregion" wtime="2.36729e0" mtime="1.92349e0">
<func name="MPI_Alltoallv" count="12" bytes="92160">1.9235e0</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="8" mpi_size="16">
<job nhosts="8"></job><host>node05</host><perf wtime="2.36609e0" mtime="1.92035e0"></perf>
<regions><region label="ipm_noregion" wtime="2.36609e0" mtime="1.92035e0">
<func name="MPI_Alltoallv" count="12" bytes="160256">1.9203e0</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="9" mpi_size="16">
<job nhosts="8"></job><host>node05</host><perf wtime="2.36611e0" mtime="1.91966e0"></perf>
<regions><region label="ipm_noregion" wtime="2.36611e0" mtime="1.91966e0">
<func name="MPI_Alltoallv" count="12" bytes="111616">1.9197e0</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="10" mpi_size="16">
<job nhosts="8"></job><host>node06</host><perf wtime="2.36782e0" mtime="1.91895e0"></perf>
<regions><region label="ipm_noregion" wtime="2.36782e0" mtime="1.91895e0">
<func name="MPI_Alltoallv" count="12" bytes="61664">1.9190e0</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="11" mpi_size="16">
<job nhosts="8"></job><host>node06</host><perf wtime="2.36815e0" mtime="1.92460e0"></perf>
<regions><region label="ipm_noregion" wtime="2.36815e0" mtime="1.92460e0">
<func name="MPI_Alltoallv" count="12" bytes="458752">1.9246e0</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="12" mpi_size="16">
<job nhosts="8"></job><host>node07</host><perf wtime="2.35243e0" mtime="1.90615e0"></perf>
<regions><region label="ipm_noregion" wtime="2.35243e0" mtime="1.90615e0">
<func name="MPI_Alltoallv" count="12" bytes="443008">1.9061e0</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="13" mpi_size="16">
<job nhosts="8"></job><host>node07</host><perf wtime="2.35523e0" mtime="1.91376e0"></perf>
<regions><region label="ipm_noregion" wtime="2.35523e0" mtime="1.91376e0">
<func name="MPI_Alltoallv" count="12" bytes="4512">1.9138e0</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="14" mpi_size="16">
<job nhosts="8"></job><host>node08</host><perf wtime="2.35392e0" mtime="1.90910e0"></perf>
<regions><region label="ipm_noregion" wtime="2.35392e0" mtime="1.90910e0">
<func name="MPI_Alltoallv" count="12" bytes="868352">1.9091e0</func>
</region></regions></task>
<task ipm_version="2" mpi_rank="15" mpi_size="16">
<job nhosts="8"></job><host>node08</host><perf wtime="2.35670e0" mtime="1.91126e0"></perf>
<regions><region label="ipm_noregion" wtime="2.35670e0" mtime="1.91126e0">
<func name="MPI_Alltoallv" count="12" bytes="675840">1.9113e0</func>
</region></regions></task>
</ipm_job_profile>
