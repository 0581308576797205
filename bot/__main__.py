from bot.cli import main

if __name__ == "__main__":  # a process that reads files loads this module too
    main()
