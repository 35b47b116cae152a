echo ready > ready.txt
