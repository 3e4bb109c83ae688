#include "topology.hpp"

int main(int argc, char** argv) { return weir::run_main(make_topology(), argc, argv); }
