# Passes $REQUEST to the warm test process, and prints its reply.
cd /opt/probe || exit
printf '%s\n' "$REQUEST" >requests
cat replies
