from mtltoolbox.cli import main

main()
