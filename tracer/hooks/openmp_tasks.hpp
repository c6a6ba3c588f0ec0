// OMPT's callbacks for explicit tasks and their dependences.
#pragma once

#include <omp-tools.h>

namespace weft::ompt {

void on_task_create(ompt_data_t* parent, const ompt_frame_t*, ompt_data_t* made, int flags, int,
                    const void* code);
void on_task_schedule(ompt_data_t* prior, ompt_task_status_t status, ompt_data_t* next);
void on_accesses(ompt_data_t* of, const ompt_dependence_t* accesses, int count);
void on_edge(ompt_data_t* first, ompt_data_t* second);

}  // namespace weft::ompt
