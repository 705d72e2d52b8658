/* VeloC's C++ interface, for C++11 and later. Link with -lveloc-client.
 *
 * Each member does what its namesake in <veloc.h> does, and is true for VELOC_SUCCESS. The two interfaces
 * share their state, so a program may mix them. */
#pragma once

#include "veloc.h"
#include "veloc/serializer.h"

/* Programs written for VeloC count on getting the first five. */
#include <functional>
#include <iostream>
#include <map>
#include <set>
#include <string>

#include <sstream>
#include <vector>

namespace veloc
{

class client_t
{
  public:
    using serializer_t = std::function<void(std::ostream &)>;
    using deserializer_t = std::function<bool(std::istream &)>;
    using observer_t = std::function<void(const std::string &name, int version)>;

    client_t(const client_t &) = delete;
    client_t &operator=(const client_t &) = delete;

    /* Collective: VELOC_Finalize(1). A program need not delete its client. */
    ~client_t()
    {
        VELOC_Finalize(1);
        instance() = nullptr;
    }

    /* With a `name`, these are the VELOC_Region_ calls. */
    bool mem_protect(int id, void *ptr, size_t count, size_t base_size, const std::string &name = "")
    {
        return succeeds(name.empty() ? VELOC_Mem_protect(id, ptr, count, base_size)
                                     : VELOC_Region_protect(id, ptr, count, base_size, name.c_str()));
    }

    /* A region whose bytes are what `save` writes. If either function throws, its call fails. */
    bool mem_protect(int id, const serializer_t &save, const deserializer_t &load,
                     const std::string &name = "")
    {
        static const doppel_serializer serializer = {save_object, load_object};
        object_t &object = objects[name][id] = object_t{save, load};
        return succeeds(
            doppel_veloc_protect_object(id, &object, &serializer, name.empty() ? nullptr : name.c_str()));
    }

    bool mem_unprotect(int id, const std::string &name = "")
    {
        objects[name].erase(id);
        return succeeds(name.empty() ? VELOC_Mem_unprotect(id) : VELOC_Region_unprotect(id, name.c_str()));
    }

    void mem_clear(const std::string &name = "")
    {
        objects.erase(name);
        name.empty() ? VELOC_Mem_clear() : VELOC_Region_clear(name.c_str());
    }

    /* The one type is VELOC_OBSERVE_CKPT_END: after each checkpoint that this client ends well. */
    bool register_observer(int type, const observer_t &observer)
    {
        if (type == VELOC_OBSERVE_CKPT_END)
            end_observer = observer;
        return type == VELOC_OBSERVE_CKPT_END;
    }

    /* Empty on failure. */
    std::string route_file(const std::string &original)
    {
        char routed[VELOC_MAX_NAME];
        return succeeds(VELOC_Route_file(original.c_str(), routed)) ? routed : "";
    }

    bool cleanup(const std::string &name)
    {
        return succeeds(VELOC_Cleanup(name.c_str()));
    }

    bool checkpoint(const std::string &name, int version)
    {
        return succeeds(VELOC_Checkpoint(name.c_str(), version)) && tell_end(name, version);
    }

    bool checkpoint_begin(const std::string &name, int version)
    {
        if (!succeeds(VELOC_Checkpoint_begin(name.c_str(), version)))
            return false;
        begun_name = name;
        begun_version = version;
        return true;
    }

    bool checkpoint_mem(int mode, const std::set<int> &ids)
    {
        std::vector<int> list(ids.begin(), ids.end());
        return succeeds(VELOC_Checkpoint_selective(mode, list.data(), static_cast<int>(list.size())));
    }

    bool checkpoint_end(bool success)
    {
        return succeeds(VELOC_Checkpoint_end(success)) && (!success || tell_end(begun_name, begun_version));
    }

    bool checkpoint_wait()
    {
        return succeeds(VELOC_Checkpoint_wait());
    }

    bool checkpoint_finished()
    {
        return VELOC_Checkpoint_finished() == 1;
    }

    int restart_test(const std::string &name, int version)
    {
        return VELOC_Restart_test(name.c_str(), version);
    }

    bool restart(const std::string &name, int version)
    {
        return succeeds(VELOC_Restart(name.c_str(), version));
    }

    bool restart_begin(const std::string &name, int version)
    {
        return succeeds(VELOC_Restart_begin(name.c_str(), version));
    }

    size_t recover_size(int id)
    {
        return doppel_veloc_recover_size(id);
    }

    bool recover_mem(int mode, const std::set<int> &ids)
    {
        std::vector<int> list(ids.begin(), ids.end());
        return succeeds(VELOC_Recover_selective(mode, list.data(), static_cast<int>(list.size())));
    }

    bool restart_end(bool success)
    {
        return succeeds(VELOC_Restart_end(success));
    }

  private:
    struct object_t {
        serializer_t save;
        deserializer_t load;
    };

    std::map<std::string, std::map<int, object_t>> objects;
    observer_t end_observer;
    std::string begun_name;
    int begun_version = 0;

    client_t() = default;

    friend client_t *get_client(unsigned int id, const std::string &cfg_file);
    friend client_t *get_client(MPI_Comm comm, const std::string &cfg_file);

    static client_t *&instance()
    {
        static client_t *client = nullptr;
        return client;
    }

    static client_t *after_init(int status)
    {
        if (succeeds(status) && !instance())
            instance() = new client_t;
        return succeeds(status) ? instance() : nullptr;
    }

    static bool succeeds(int status)
    {
        return status == VELOC_SUCCESS;
    }

    bool tell_end(const std::string &name, int version) const
    {
        if (end_observer)
            end_observer(name, version);
        return true;
    }

    /* No exception may cross the library, where other ranks would be left waiting. */
    template <class Action> static bool attempt(Action action) noexcept
    {
        try {
            return action();
        } catch (const std::exception &error) {
            std::cerr << "doppel: a region's serializer or deserializer threw: " << error.what() << '\n';
        } catch (...) {
            std::cerr << "doppel: a region's serializer or deserializer threw\n";
        }
        return false;
    }

    static bool save_object(void *object, void (*emit)(void *, const void *, size_t), void *sink)
    {
        return attempt([=] {
            std::stringstream stream;
            static_cast<object_t *>(object)->save(stream);
            char piece[4096];
            for (std::streamsize size; (size = stream.rdbuf()->sgetn(piece, sizeof piece)) > 0;)
                emit(sink, piece, static_cast<size_t>(size));
            return !stream.fail();
        });
    }

    static bool load_object(void *object, const void *bytes, size_t size)
    {
        return attempt([=] {
            std::stringstream stream;
            stream.write(static_cast<const char *>(bytes), static_cast<std::streamsize>(size));
            return !stream.fail() && static_cast<object_t *>(object)->load(stream) && !stream.bad();
        });
    }
};

/* As VELOC_Init_single and VELOC_Init. A process has one client, and later calls return that one. */
inline client_t *get_client(unsigned int id, const std::string &cfg_file)
{
    return client_t::after_init(VELOC_Init_single(id, cfg_file.c_str()));
}

inline client_t *get_client(MPI_Comm comm, const std::string &cfg_file)
{
    return client_t::after_init(VELOC_Init(comm, cfg_file.c_str()));
}

/* A literal 0 would also pass for a communicator. */
inline client_t *get_client(int id, const std::string &cfg_file)
{
    return get_client(static_cast<unsigned int>(id), cfg_file);
}

} // namespace veloc
