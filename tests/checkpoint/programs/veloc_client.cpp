/* VeloC's C++ interface: plain and serialized regions in one checkpoint. Rank 0 prints what it restored.
 *
 *     veloc_client CONFIG
 */
#include <veloc.hpp>

#include <cstdlib>
#include <stdexcept>

#define REQUIRE(condition) ((condition) ? void() : (std::cerr << "failed: " #condition "\n", std::abort()))

/* NOLINTNEXTLINE(bugprone-exception-escape): only the serializer throws, and the client catches that */
int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, step = 0, ends = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    veloc::client_t *client = veloc::get_client(MPI_COMM_WORLD, argv[1]);
    REQUIRE(client == veloc::get_client(0, "ignored"));

    std::string history;
    bool refuses = false;
    const auto save = [&](std::ostream &out) {
        if (refuses)
            throw std::runtime_error("not now");
        out << history;
    };
    const auto load = [&](std::istream &in) { return bool(std::getline(in, history)); };
    REQUIRE(client->mem_protect(0, save, load) && client->mem_protect(1, &step, 1, sizeof step));
    client->register_observer(VELOC_OBSERVE_CKPT_END,
                              [&](const std::string &name, int) { ends += name == "app"; });

    const int version = client->restart_test("app", 0);
    REQUIRE(version < 0 || client->restart("app", version));
    if (rank == 0)
        std::cout << "step " << step << ", " << history.size() << " letters" << std::endl;
    while (step < 3) {
        history.append(5000, char('a' + rank + ++step));
        REQUIRE(client->checkpoint("app", step));
    }
    refuses = rank == 1;
    REQUIRE(!client->checkpoint("app", 4) && ends == 3 - (version < 0 ? 0 : version));
    refuses = false;

    const std::string expected = history;
    history = "lost";
    step = -1;
    REQUIRE(client->restart_test("app", 0) == 3 && client->restart_begin("app", 3));
    REQUIRE(client->recover_size(0) == expected.size() && client->recover_size(9) == 0);
    REQUIRE(client->recover_mem(VELOC_RECOVER_SOME, {1}) && step == 3 && history == "lost");
    REQUIRE(client->recover_mem(VELOC_RECOVER_REST, {1}) && history == expected && client->restart_end(true));

    REQUIRE(client->mem_protect(5, save, load, "own") && client->checkpoint_begin("own", 1));
    REQUIRE(client->checkpoint_mem(VELOC_CKPT_ALL, {}) && client->checkpoint_end(true));
    REQUIRE(client->checkpoint_wait() && client->checkpoint_finished() &&
            client->restart_test("own", 0) == 1);
    REQUIRE(client->recover_size(5) == expected.size() && client->recover_size(1) == 0);
    REQUIRE(client->mem_unprotect(5, "own") && !client->restart("own", 1));
    delete client;
    MPI_Finalize();
}
