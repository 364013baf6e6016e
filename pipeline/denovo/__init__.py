"""De novo mutations: from a lab's file to the tests of Samocha et al. 2014.

| class | module | what it is |
| --- | --- | --- |
| `MutationFile` | intake | a lab's table or VCF, as read |
| `Cohort` | cohort | one group's mutations, and its number of trios |
| `Study` | study | the cases, and their controls if there are any |
| `Burden` | burden | one cohort's observed and expected mutations, by gene and class |
| `Analysis` | analysis | a study, the options, and every test's result |
"""
