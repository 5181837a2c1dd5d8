# Passes $REQUEST to the warm test process, and prints its reply.
printf '%s\n' "$REQUEST" >requests
cat replies
