"""De novo mutations: from a lab's table to the tests of Samocha et al. 2014."""
