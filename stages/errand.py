"""Not a stage of DVC's: a cluster's worker starts this for each piece of work that it is sent."""

from diffusion.study.errands import do_errand
from diffusion.study.launch import start

if __name__ == "__main__":
    start(do_errand)
