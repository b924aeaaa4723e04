/* One step of a breadth-first search, by hand, under the rules that ilref keeps. See limits.py. */
#include <stdint.h>

enum { WAVEFRONT = 64 };

typedef struct {
    const uint32_t *nodes, *edges; /* For each node, its first edge and how many it has. */
    uint8_t *frontier, *next;
    const uint8_t *visited;
    uint32_t *cost, node_count, edge_count;
} Graph;

/* Every access is tested against its array, but a work-item runs to its end before the next begins. */
void checked(const Graph *graph) {
    const Graph g = *graph;
    for (uint32_t me = 0; me < g.node_count; me++) {
        if (!g.frontier[me]) continue;
        g.frontier[me] = 0;
        for (uint32_t at = g.nodes[2 * me], end = at + g.nodes[2 * me + 1]; at < end; at++) {
            uint32_t other = at < g.edge_count ? g.edges[at] : 0;
            if (other < g.node_count && !g.visited[other]) {
                g.cost[other] = g.cost[me] + 1;
                g.next[other] = 1;
            }
        }
    }
}

/* All of a wavefront reads its cost before any of it writes one. Its active work-items are kept in a list. */
void in_lockstep(const Graph *graph) {
    const Graph g = *graph;
    for (uint32_t first = 0; first < g.node_count; first += WAVEFRONT) {
        uint32_t active[WAVEFRONT], others[WAVEFRONT], costs[WAVEFRONT], count = 0;
        for (uint32_t me = first; me < first + WAVEFRONT && me < g.node_count; me++) {
            active[count] = me;
            count += g.frontier[me] != 0;
            g.frontier[me] = 0;
        }
        for (uint32_t trip = 0; count; trip++) {
            uint32_t staying = 0, writes = 0;
            for (uint32_t k = 0; k < count; k++) {
                active[staying] = active[k];
                staying += trip < g.nodes[2 * active[k] + 1];
            }
            count = staying;
            for (uint32_t k = 0; k < count; k++) {
                uint32_t at = g.nodes[2 * active[k]] + trip, other = at < g.edge_count ? g.edges[at] : 0;
                others[writes] = other;
                costs[writes] = g.cost[active[k]] + 1;
                writes += other < g.node_count && !g.visited[other];
            }
            for (uint32_t k = 0; k < writes; k++) {
                g.cost[others[k]] = costs[k];
                g.next[others[k]] = 1;
            }
        }
    }
}
