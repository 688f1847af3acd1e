// The workgroup size that the ShaderSpec asked for, and indices for Commands::dispatch_linear.
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = GROUP_X, local_size_y = GROUP_Y, local_size_z = GROUP_Z) in;

#define GROUP_THREADS (GROUP_X * GROUP_Y * GROUP_Z)

// A folded dispatch rounds the count of groups up, so this can pass the count that was asked for.
int group_index() { return int(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x); }
int local_index() { return int(gl_LocalInvocationIndex); }
int thread_index() { return group_index() * GROUP_THREADS + local_index(); }
