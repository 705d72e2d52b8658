/* As process.c, for what C++ adds. */
#include "support/doomed.h"

#include <chrono>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <mpi.h>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace
{

int rank;

void meet()
{
    MPI_Barrier(MPI_COMM_WORLD);
}

struct Witness {
    const char *name;
    bool speaks = false;
    ~Witness()
    {
        if (speaks)
            std::cout << rank << ": " << name << " destroyed\n";
    }
};

std::vector<int> numbers{1, 2, 3};
Witness global{"global"};
thread_local Witness per_thread{"thread_local"};

void objects()
{
    static Witness local{"static"};
    global.speaks = per_thread.speaks = local.speaks = true;
    numbers[0] += rank;
    numbers.resize(4 + rank);
    meet();
    std::cout << rank << ": " << numbers[0] << ' ' << numbers.size() << '\n';
}

void exceptions()
{
    try {
        try {
            throw std::runtime_error("thrown by " + std::to_string(rank));
        } catch (...) {
            meet();
            meet();
            throw;
        }
    } catch (const std::exception &exception) {
        std::cout << rank << ": " << exception.what() << '\n';
    }
}

void streams()
{
    std::ios::sync_with_stdio(false);
    std::ostringstream aside;
    std::streambuf *const usual = std::cout.rdbuf();
    if (rank == 1)
        std::cout.rdbuf(aside.rdbuf());
    std::cout << std::setprecision(rank + 2) << rank << ": " << std::flush;
    std::cerr << rank << ": to ";
    meet();
    std::string word = "nothing";
    std::cin >> word;
    std::cout << 3.14159 << ' ' << word << std::endl;
    std::cerr << "cerr\n";
    meet();
    std::cout.rdbuf(usual);
    if (rank == 1)
        std::cout << aside.str().substr(0, aside.str().size() - 1) << " (kept aside)" << std::endl;
}

/* Simulated only. */
void clocks()
{
    using namespace std::chrono;
    const auto start = steady_clock::now();
    std::this_thread::sleep_for(hours(1));
    std::this_thread::sleep_until(system_clock::now() + minutes(1));
    std::cout << duration_cast<seconds>(steady_clock::now() - start).count() << ' '
              << system_clock::to_time_t(system_clock::now()) << '\n';
}

void uncaught()
{
    const Witness unwound{"local", rank == 1};
    if (rank == 1)
        throw std::out_of_range("no such cell");
    meet();
}

/* Simulated only: it is killed while it holds all this. */
void leaks(int restarts) noexcept
{
    Witness unwound{"local", true};
    numbers.resize(20000, 1);
    std::string grown(20000, 'x'), copied = grown;
    grown += copied;
    std::ofstream file("/dev/null");
    file << grown << copied;
    try {
        live_and_die(restarts);
        unwound.speaks = false;
    } catch (...) {
        std::cout << "survived\n";
    }
}

} // namespace

int main(int argc, char **argv) // NOLINT(bugprone-exception-escape)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const std::string mode = argv[1];
    if (mode == "objects")
        objects();
    else if (mode == "exceptions")
        exceptions();
    else if (mode == "streams")
        streams();
    else if (mode == "clocks")
        clocks();
    else if (mode == "uncaught")
        uncaught();
    else if (mode == "thread")
        std::thread([] {}).join();
    else if (mode == "leaks")
        leaks(atoi(argv[2]));
    return MPI_Finalize();
}
