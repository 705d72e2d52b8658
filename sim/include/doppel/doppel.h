/* All of Doppel's native interface. Every call works both live and simulated. */
#pragma once

#include <doppel/checkpoint.h>
#include <doppel/compute.h>
#include <doppel/error.h>
#include <doppel/event.h>
#include <doppel/job.h>
#include <doppel/message.h>
#include <doppel/process.h>
#include <doppel/region.h>
#include <doppel/socket.h>
#include <doppel/task.h>
