from gat.cli import main

main(prog_name="gat-bench")
