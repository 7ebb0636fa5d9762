title: sparsebook
