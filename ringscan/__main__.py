from ringscan.cli import main

main()
