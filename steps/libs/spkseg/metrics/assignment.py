"""The Hungarian method. Importing scipy's takes 0.3 s, four times a whole `spkseg score`."""

import numpy as np


def best_assignment(gain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns, paired one to one, with the greatest total gain."""
    if gain.shape[0] > gain.shape[1]:
        return best_assignment(gain.T)[::-1]
    n_rows, n_columns = gain.shape
    u, v = np.zeros(n_rows), np.zeros(n_columns)
    column_of, row_of = np.full(n_rows, -1), np.full(n_columns, -1)
    for new_row in range(n_rows):
        # Dijkstra's search on the reduced costs -gain - u - v, up to the nearest free column.
        distance, reached_from = np.full(n_columns, np.inf), np.zeros(n_columns, int)
        settled = np.zeros(n_columns, bool)
        row, nearest = new_row, 0.0
        while row >= 0:
            through_row = nearest - gain[row] - u[row] - v
            shorter = ~settled & (through_row < distance)
            distance[shorter], reached_from[shorter] = through_row[shorter], row
            nearest = distance[~settled].min()
            ties = np.flatnonzero(~settled & (distance == nearest))
            column = ties[row_of[ties].argmin()]
            settled[column], row = True, row_of[column]
        taken = settled & (row_of >= 0)
        u[new_row] += nearest
        u[row_of[taken]] += nearest - distance[taken]
        v[taken] -= nearest - distance[taken]
        while column >= 0:
            row = row_of[column] = reached_from[column]
            column_of[row], column = column, column_of[row]
    return np.arange(n_rows), column_of
