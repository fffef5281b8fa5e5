"""`python -m memreattn`."""

from memreattn.cli import main

if __name__ == "__main__":
    main()
